"""What has to be uninstalled before a build is installed, because the installer would not replace it by itself."""

from __future__ import annotations

from typing import Collection

from ..facts import Facts, Framework
from ..queries import editions, pins
from ..tables import builds, libraries
from ..tables.builds import Build
from ..tables.frameworks import description
from ..tables.versions import major
from .companions import Moves


def in_the_way(facts: Facts, build: Build, moves: Moves) -> tuple[str, ...]:
    known, installed = description(build.framework), facts.framework(build.framework)
    wanted = known.edition(build.distribution)
    if not installed or not wanted:
        return ()
    # A log may not say which edition is there, or which version.
    unlisted = (one for one in known.editions if one.distribution in builds.distributions(known.name))
    present = editions.installed(facts, known.name) or [one for one in unlisted if not one.from_source]
    rivals = [one for one in present if one != wanted and one.plugin == wanted.plugin]
    names = [name for one in rivals for name in (one.distribution, *one.parts) if name not in wanted.parts]
    if rivals and wanted in present and not wanted.plugin:  # they share a folder, so removing one guts the other
        names.insert(0, wanted.distribution)
    if not known.has_one_build_each:  # an installer sees nothing to do between two flavours of one version
        versions = {build.distribution: build.release, **moves.companions}
        same = [one.name for one in facts.packages if one.version.partition("+")[0] == versions.get(one.name)]
        names += versions if facts.saw("log-only") else same
    if major(installed.cuda) != major(build.cuda):
        names += _wheels_of_old_cuda(facts, installed, {installed.name, *moves.companions, *moves.applications})
    return tuple(dict.fromkeys(names))


def _wheels_of_old_cuda(facts: Facts, old: Framework, moving: Collection[str]) -> list[str]:
    """Those that it required, and those that share files with the new CUDA's, unless a package that stays uses them."""
    own = [*pins.pinned(facts, old.name), *(libraries.pip_name(one, old.cuda) for one in libraries.sharing_files())]
    staying = (one.name for one in facts.packages if one.name not in (old.distribution, *moving))
    used = {name for package in staying for name in pins.pinned(facts, package)}
    needs = [need for need in facts.needs if need.package not in moving and not need.package.startswith("nvidia-")]
    used.update(need.found.package for need in needs if need.found)
    used.update(copy.package for copy in facts.libraries if any(copy.soname in need.names for need in needs))
    return [name for name in own if facts.package(name) and name not in used]
