# Goes into a harness in Python. Descriptor 0 is a socket to the judge.
import os as fairlap_os
import sys as fairlap_sys
import time as fairlap_time
from collections.abc import Callable as FairlapCallable

# The seed, the repetitions, and the share to take off a size, in 2**-24.
fairlap_drawn = [int(word) for word in fairlap_os.environ["FAIRLAP_DRAW"].split()]
fairlap_started = 0
# Whether the harness is to run again, on new numbers.
fairlap_goes_on = False


def fairlap_seed(x: int) -> int:
    return (x + fairlap_drawn[0]) % 2**64


def fairlap_repeats(_: int) -> int:
    return fairlap_drawn[1]


def fairlap_size(x: int) -> int:
    return x - (x * fairlap_drawn[2] >> 24)


def fairlap_tell(message: bytes) -> bytes:
    """Gives the judge's reply."""
    while message:
        message = message[fairlap_os.write(0, message) :]
    return fairlap_os.read(0, 64).strip()


def fairlap_repeating(main: FairlapCallable[..., object]) -> FairlapCallable[..., object]:
    def repeated(*arguments: object) -> object:
        global fairlap_goes_on
        while True:
            fairlap_goes_on = False
            status = main(*arguments)
            if not fairlap_goes_on:
                return status
            fairlap_drawn[:] = map(int, fairlap_tell(b"\n").split())

    return repeated


def fairlap_open() -> None:
    global fairlap_started
    get_ready = fairlap_sys.modules["fairlap_stand_in"].get_ready
    fairlap_tell(b"\n")
    get_ready()
    fairlap_started = fairlap_time.perf_counter_ns()


def fairlap_is_exact(value: object) -> bool:
    """Whether an equal value has the same text."""
    if isinstance(value, (list, tuple)):
        return all(map(fairlap_is_exact, value))
    return isinstance(value, (int, str, bytes))


def fairlap_close(value: object) -> object:
    """The judge may reply with another program's answer, for the harness to check."""
    global fairlap_goes_on
    elapsed = fairlap_time.perf_counter_ns() - fairlap_started
    kind, text = b"x" if fairlap_is_exact(value) else b"f", str(value).encode()
    reply = fairlap_tell(b"%d %s %d\n%s" % (elapsed, kind, len(text), text))
    fairlap_goes_on = reply.startswith(b"rest")
    return float(reply) if reply and not fairlap_goes_on else value
