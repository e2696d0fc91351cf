"""Stands in for the package `smac` while this folder is on Python's path."""

from sc2agents.smac.stand_ins import install_smac

install_smac()
