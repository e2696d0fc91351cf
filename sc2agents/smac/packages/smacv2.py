"""Stands in for the package `smacv2` while this folder is on Python's path."""

from sc2agents.smac.stand_ins import install_smacv2

install_smacv2()
