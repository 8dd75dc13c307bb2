"""Bouncy Castle's NTRU KEM, in a Java process."""

import contextlib
import select
import shutil
import subprocess
from pathlib import Path

JARS = Path(__file__).parents[1] / "build" / "java"
REMEDY = "Bouncy Castle needs a JDK and Maven: run make bouncy-castle"
_DEADLINE = 300


def find_jar():
    """None if it, or the JDK that runs it, is missing."""
    return max(JARS.glob("bcprov-*.jar"), default=None) if shutil.which("javac") else None


@contextlib.contextmanager
def running(jar):
    """Gives a function from a command's words to those of the answer."""
    source = Path(__file__).with_name("kem") / "BouncyCastle.java"
    command = ["java", "-XX:+UseSerialGC", "-cp", jar, source]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as java:

        def ask(*words):
            print(*words, file=java.stdin, flush=True)
            assert select.select([java.stdout], [], [], _DEADLINE)[0], "Java did not answer"
            answer = java.stdout.readline().split()
            assert answer, "Java failed"
            return answer

        try:
            yield ask
        finally:
            java.kill()
