"""An analysis as an installed package, without pip."""


def install(folder, name, source):
    """Returns the environment in which Python finds it."""
    metadata = folder / f"{name}-1.0.dist-info"
    metadata.mkdir(parents=True)
    (folder / f"{name}.py").write_text(source)
    (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text(f"[dicom_node.analyses]\n{name} = {name}:load\n")
    return {"PYTHONPATH": str(folder)}
