import msgspec

from tritonpipe.model.failure import Failure


def test_messages_are_equal_by_their_fields_with_defaults_written_or_not():
    made = Failure("it broke", log="words")
    read = msgspec.json.decode(b'{"log": "words", "message": "it broke"}', type=Failure)
    assert {made, read, Failure("it broke")} == {made, Failure("it broke")}
    assert repr(made).startswith("Failure(message='it broke', location=None")
