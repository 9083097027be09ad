"""Says where the user's Python finds a module. It stands alone, and imports none of theirs."""

import importlib.machinery
import importlib.util
import json
import os
import site
import sys


def main() -> None:
    module, *folders = sys.argv[1:]
    # The first is the current folder, which counts only if it is among those that were given.
    sys.path[:1] = folders
    top, *rest = module.split(".")
    spec = importlib.machinery.PathFinder.find_spec(top, folders) if folders else None
    if spec is None or spec.origin is None:
        spec = importlib.util.find_spec(top)
    places = list(spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    for part in rest:
        inside = list(spec.submodule_search_locations or []) if spec else []
        spec = importlib.machinery.PathFinder.find_spec(part, inside)
    is_own = site.ENABLE_USER_SITE and site.getusersitepackages() in sys.path
    prefixes = tuple(os.path.join(it, "lib") for it in (sys.prefix, sys.base_prefix))

    def is_installed(path: str) -> bool:
        return path.startswith(prefixes) or "-packages/" in f"{path}/"

    file = spec.origin if spec and spec.origin and os.path.exists(spec.origin) else None
    found = {
        # One such as `os.path` has no file of its own name.
        "is_found": spec is not None or top in sys.stdlib_module_names,
        "file": file,
        "own_places": [it for it in places if it and os.path.exists(it) and not is_installed(it)],
        "own_paths": [it for it in sys.path if os.path.isdir(it) and not is_installed(it)],
        "user_base": site.getuserbase() if is_own else None,
        "user_packages": site.getusersitepackages() if is_own else None,
    }
    print(json.dumps(found))


if __name__ == "__main__":
    main()
