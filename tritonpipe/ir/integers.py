"""Powers of two, and integers of a fixed width."""


def is_power_of_two(number: int) -> bool:
    return number > 0 and number.bit_count() == 1


def next_power_of_two(number: int) -> int:
    """The least that is not below `number`, which is positive."""
    return 1 << (number - 1).bit_length()


def signed(number: int, bits: int) -> int:
    """`number` wrapped into a signed integer of that many bits."""
    half = 1 << (bits - 1)
    return (number + half) % (2 * half) - half
