"""The paper's seven entity pools (its Table 8)."""

POOLS = {
    "vehicles": ("car", "bicycle", "motorcycle", "truck", "bus", "train", "airplane", "boat"),
    "buildings": ("house", "building", "tower", "castle", "barn", "shed", "cabin", "mansion"),
    "animals": ("dog", "cat", "horse", "bird", "fish", "rabbit", "lion", "tiger"),
    "people": ("person", "human", "individual", "citizen", "student", "teacher", "worker", "doctor"),
    "objects": ("book", "table", "chair", "tool", "device", "machine", "instrument", "gadget"),
    "food": ("fruit", "vegetable", "meat", "drink", "meal", "snack", "dish", "dessert"),
    "nature": ("tree", "plant", "flower", "rock", "mountain", "river", "ocean", "forest"),
}
POOL_OF = {entity: pool for pool in POOLS.values() for entity in pool}

_IRREGULAR_PLURALS = {"person": "people", "fish": "fish", "bus": "buses", "dish": "dishes"}
OTHER_PLURALS = {"persons": "person", "fishes": "fish", "busses": "bus"}


def plural(noun: str) -> str:
    """For the pools' nouns and the generator's, all the others of which take an s."""
    return _IRREGULAR_PLURALS.get(noun, noun + "s")
