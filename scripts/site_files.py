"""A MkDocs hook that lays the site out as the repository is, so that one link works in both.

The site holds the manual's pages, and every file that they link to.
"""

import os
import re
from pathlib import Path
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parent.parent
INCLUDED = ["README.md", "CONTRIBUTING.md", "CHANGELOG.md", "docs/**/*.md", "docs/assets/*"]
#: The files that are shown as pages, by suffix. A browser would download most of them instead.
LANGUAGES = {".py": "python", ".yaml": "yaml", ".cff": "yaml", ".sh": "bash", "": "text"}


class Listing(File):
    """A page that shows a source file."""

    def __init__(self, name: str, config: MkDocsConfig):
        super().__init__(name, str(ROOT), config.site_dir, False, dest_uri=f"{name}.html")
        self.content_string = (
            "---\nsearch: {exclude: true}\n---\n"
            f'# `{name}`\n\n````{LANGUAGES[Path(name).suffix]}\n--8<-- "{name}"\n````\n'
        )

    def is_documentation_page(self) -> bool:
        return True


def on_files(files: Files, config: MkDocsConfig) -> Files:
    site = Files(file for file in files if file.src_dir != config.docs_dir)  # the theme's
    waiting = [path for pattern in INCLUDED for path in ROOT.glob(pattern)]
    while waiting:
        path = waiting.pop()
        name = Path(os.path.relpath(path, ROOT)).as_posix()
        if name in site.src_uris or not path.is_file():  # MkDocs reports a broken link
            continue
        if path.suffix in LANGUAGES:
            site.append(Listing(name, config))
        else:
            site.append(File(name, str(ROOT), config.site_dir, use_directory_urls=False))
        if path.suffix == ".md":
            links = re.findall(r"\]\(([^)#]+)", path.read_text(encoding="utf-8"))
            waiting += [path.parent / link for link in links]
    return site


def on_page_markdown(markdown: str, page: Page, **_: Any) -> str:
    if page.file.src_uri.startswith("results/"):  # their tables need the whole window
        page.meta["hide"] = ["navigation", "toc"]
    return markdown
