"""Has hashcat pass its self-test and crack a hash that Python made, in each mode. Usage: check_hashcat.py [MODE]..."""

import hashlib
import hmac
import os
import subprocess
import sys
import tempfile
from base64 import b64encode
from functools import partial
from pathlib import Path

import bcrypt
from report import require, run

PASSWORD, SALT = b"crane47", b"heronegret"
WORDS = ["-a", "0", "words"]
MASK = ["-a", "3", "crane?d?d"]


def salted(prefix: str, key: bytes) -> str:
    return f"{prefix}:{b64encode(SALT).decode()}:{b64encode(key).decode()}"


# hashcat has separate kernels for word lists and masks, and again for `-O`.
MODES = {
    "md5": (0, hashlib.md5(PASSWORD).hexdigest(), [*MASK, "-O"]),
    "md5-words": (0, hashlib.md5(PASSWORD).hexdigest(), WORDS),
    "sha1": (100, hashlib.sha1(PASSWORD).hexdigest(), MASK),
    "sha256": (1400, hashlib.sha256(PASSWORD).hexdigest(), [*MASK, "-O"]),
    "sha512": (1700, hashlib.sha512(PASSWORD).hexdigest(), [*WORDS, "-O"]),
    "sha3-256": (17400, hashlib.sha3_256(PASSWORD).hexdigest(), MASK),
    "blake2b": (600, "$BLAKE2$" + hashlib.blake2b(PASSWORD).hexdigest(), MASK),
    "hmac-sha256": (1450, f"{hmac.new(PASSWORD, SALT, 'sha256').hexdigest()}:{SALT.decode()}", MASK),
    "pbkdf2-sha256": (10900, salted("sha256:100", hashlib.pbkdf2_hmac("sha256", PASSWORD, SALT, 100)), WORDS),
    "bcrypt": (3200, bcrypt.hashpw(PASSWORD, bcrypt.gensalt(4, prefix=b"2a")).decode(), WORDS),
    "scrypt": (8900, salted("SCRYPT:1024:1:1", hashlib.scrypt(PASSWORD, salt=SALT, n=1024, r=1, p=1, dklen=32)), WORDS),
}


def crack(mode: int, digest: str, attack: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "words").write_text("".join(f"crane{number}\n" for number in range(100)))
        # Empty caches, so that every kernel is built.
        homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"], folder)
        command = ["hashcat", "--quiet", "--potfile-disable", "-D", "1", "-m", str(mode), digest, *attack]
        done = subprocess.run(command, cwd=folder, env=os.environ | homes, capture_output=True, text=True, check=False)
    output = done.stdout + done.stderr
    require(f"{digest}:{PASSWORD.decode()}" in output and "self-test" not in output, output)


run({name: partial(crack, *mode) for name, mode in MODES.items()}, sys.argv[1:])
