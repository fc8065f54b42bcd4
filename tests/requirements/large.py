"""A large uv project, for the benchmark."""

SOURCE = 'source = { registry = "https://mirror.example/simple" }'


def large_lock(folder, count):
    """Each package has three dependencies and ten wheels. A tenth are direct, and there are five extras."""
    names = [f"package-{number}" for number in range(count)]
    direct, extras = ["torch", *names[::10]], {f"extra-{number}": names[number] for number in range(1, 6)}
    lock = ['version = 1\nrequires-python = ">=3.10"', '[[package]]\nname = "app"\nsource = { virtual = "." }']
    lock += [_edges("dependencies", direct), "[package.optional-dependencies]"]
    lock += [_edges(extra, [name]) for extra, name in extras.items()]
    for number, name in enumerate([*names, "torch"]):
        lock += [f'\n[[package]]\nname = "{name}"\nversion = "2.4.1"\n{SOURCE}']
        wheels = (
            f'    {{ url = "https://mirror.example/{name}-{tag}.whl", hash = "sha256:{tag:064}" }},'
            for tag in range(10)
        )
        lock += [_edges("dependencies", names[number + 1 : number + 4]), "wheels = [", *wheels, "]"]
    manifest = [f'[project]\nname = "app"\ndependencies = {direct}', "[project.optional-dependencies]"]
    folder.mkdir(exist_ok=True)
    (folder / "pyproject.toml").write_text(
        "\n".join([*manifest, *(f"{one} = {[name]}" for one, name in extras.items())])
    )
    (folder / "uv.lock").write_text("\n".join(lock))
    return folder


def _edges(key, names):
    return "\n".join([f"{key} = [", *(f'    {{ name = "{name}" }},' for name in names), "]"])
