"""A MkDocs hook that lays the site out as the repository is, so that one link works in both.

The site holds README.md, the pages in docs/, and every file that these lead to.
"""

import os
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parent.parent


def on_files(files: Files, config: MkDocsConfig) -> Files:
    site = Files(file for file in files if file.src_dir != config.docs_dir)  # the theme's
    waiting = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    while waiting:
        path = waiting.pop()
        name = Path(os.path.relpath(path, ROOT)).as_posix()
        if name in site.src_uris or not path.is_file():  # MkDocs reports a broken link
            continue
        site.append(File(name, str(ROOT), config.site_dir, config.use_directory_urls))
        if path.suffix == ".md":
            links = re.findall(r"\]\(([^)#]+)", path.read_text(encoding="utf-8"))
            waiting += [path.parent / link for link in links]
    return site
