"""AIS ship types as slugs of the default tagset. A type that says too little has none."""

# ITU-R M.1371's codes, and the names that the Danish Maritime Authority gives them.
# Those above 1000 are the US Coast Guard's, in NOAA's older files.
_TYPES: dict[str, tuple[list[int], list[str]]] = {
    "fishing-vessel": ([30, 1001, 1002], ["fishing"]),
    "tugboat": ([31, 32, 52, 1025], ["towing", "towing long/wide", "tug"]),
    "dredger": ([33], ["dredging"]),
    "warship": ([35], ["military"]),
    "sailing-vessel": ([36], ["sailing"]),
    "yacht": ([37], ["pleasure"]),
    "pilot-boat": ([50], ["pilot"]),
    "lifeboat": ([51], ["sar"]),
    "service-vessel": ([34, 53, 54], ["diving", "port tender", "anti-pollution"]),
    "patrol-boat": ([55], ["law enforcement"]),
    "hospital-ship": ([58], ["medical"]),
    "offshore-supply-vessel": ([1010], []),
    "research-vessel": ([1020], []),
    "passenger-ship": ([*range(60, 70), 1012, 1013], ["passenger"]),
    "cargo-ship": ([*range(70, 80), 1004, 1016], ["cargo"]),
    "tanker": ([*range(80, 90), 1017, 1024], ["tanker"]),
}
_SLUGS = {str(key): slug for slug, (codes, names) in _TYPES.items() for key in (*codes, *names)}


def slug_for(code_or_name: str | int) -> str:
    return _SLUGS.get(str(code_or_name).lower().removesuffix(".0"), "")
