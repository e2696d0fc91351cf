"""MkDocs hooks: the reference pages, generated from the code, and the files outside docs/."""

import html
import re
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

import sc2agents
import sc2agents.smac
from sc2agents.cli.main import COMMANDS
from sc2agents.options import Options

ROOT = Path(__file__).parent.parent
PAGES_IN_ROOT = {"README.md": "index.md", "CHANGELOG.md": "changelog.md"}
LINKED_FILES = ("examples/*.py", "maps/*.toml", "CITATION.cff")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Adds the README, the changelog, and the examples that pages link to."""
    linked = [path for pattern in LINKED_FILES for path in ROOT.glob(pattern)]
    names = [path.relative_to(ROOT).as_posix() for path in linked]
    for name in [*PAGES_IN_ROOT, *names]:
        in_site = PAGES_IN_ROOT.get(name, name)
        files.append(File.generated(config, in_site, abs_src_path=str(ROOT / name)))
    return files


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    """Fills in the references. Links are written for the repository, and the site is flat."""
    markdown = re.sub(r"\]\((\.\./|docs/)", "](", markdown)
    for name, in_site in PAGES_IN_ROOT.items():
        markdown = markdown.replace(f"]({name}", f"]({in_site}")
    generators = {"flags": flags_reference, "api": api_reference}
    return re.sub(r"<!-- generated: (\w+) -->", lambda found: generators[found[1]](), markdown)


def flags_reference() -> str:
    """A section for each command, with its flags' help."""
    sections = []
    for name, command in COMMANDS.items():
        sections += [f"## {name}", f"`sc2agents {name} {command.operands}`", command.summary]
        if command.flags:
            rows = [(f"`--{flag}`", cell(entry.help)) for flag, entry in command.flags.items()]
            sections.append(table(("Flag", "Meaning"), rows))
    return "\n\n".join(sections)


def api_reference() -> str:
    """Each public name's docstring, for mkdocstrings to render, and each config's fields."""
    sections = []
    for package in sc2agents, sc2agents.smac:
        sections.append(f"## {package.__name__}")
        for name in sorted(package.__all__):
            public = getattr(package, name)
            if not callable(public):
                continue
            directive = f"::: {public.__module__}.{public.__name__}"
            if isinstance(public, type) and issubclass(public, Options):
                options = "{ members: false, merge_init_into_class: false }"
                sections += [f"{directive}\n    options: {options}", config_table(public)]
            elif package is sc2agents.smac:  # Its getters are in a base class that is not public.
                sections.append(f"{directive}\n    options: {{ inherited_members: true }}")
            else:
                sections.append(directive)
    # By its path, since importing it needs PyTorch.
    return "\n\n".join([*sections, "## sc2agents.sb3", "::: sc2agents.sb3.SB3VecEnv"])


def config_table(config_class: type[Options]) -> str:
    """A row for each field: its name, default and help."""
    rows = [
        (f"`{field.name}`", f"`{field.default!r}`", cell(field.metadata.get("help", "")))
        for field in fields(config_class)
    ]
    return table(("Field", "Default", "Meaning"), rows)


def cell(text: str) -> str:
    """Plain text, escaped for a Markdown table."""
    text = html.escape(text.replace("|", ", "), quote=False)  # Bars stand between choices.
    return re.sub(r"[*\[\]]", r"\\\g<0>", text)


def table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = [header, ("---",) * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
