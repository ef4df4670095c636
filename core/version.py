def version() -> str:
    from importlib import metadata

    try:
        return metadata.version("shipsight")
    except metadata.PackageNotFoundError:
        return "checkout"
