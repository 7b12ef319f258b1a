"""A timestamp authority on loopback, which is OpenSSL's."""

import shutil
import subprocess
import tempfile

import pytest
import turbohtml

from pastweb.testing import Answer

SETTINGS = """
[req]
distinguished_name = names
[names]
[issuer]
basicConstraints = critical,CA:true
keyUsage = keyCertSign
[signer]
extendedKeyUsage = critical,timeStamping
[tsa]
default_tsa = one
[one]
serial = serial
signer_cert = signer.pem
signer_key = signer.key
certs = chain.pem
signer_digest = sha256
default_policy = 1.2.3.4
digests = sha256
ess_cert_id_alg = sha256
"""


class Authority:
    """Its replies hold a chain of certificates out of DER's order, as DigiCert's do."""

    def __init__(self, world, name="Harbour", *, is_trusted=True):
        if not shutil.which("openssl"):
            pytest.skip("OpenSSL is not installed")
        self.folder = world.folder / f"authority-{name}"
        self.folder.mkdir()
        (self.folder / "openssl.cnf").write_text(SETTINGS)
        (self.folder / "serial").write_text("01\n")
        self._certify("root", f"{name} Root", "issuer")
        self._certify("chain", f"{name} Intermediate of a Name Longer Than the Others", "issuer", by="root")
        self._certify("signer", f"{name} Stamps", "signer", by="chain")
        self.root = self.folder / "root.pem"
        with (self.folder / "chain.pem").open("a") as chain:
            chain.write(self.root.read_text())
        self.server = world.server()
        self.server.handle(lambda seen: Answer(self.reply(seen.body), headers={}))
        stamp = world.settings["stamp"]
        others = [url for url in stamp["authorities"] if not url.endswith(":9")]
        roots = [*stamp.get("roots", ()), *([str(self.root)] if is_trusted else [])]
        world.configure(stamp={"authorities": [*others, self.server.url], "roots": roots})

    def reply(self, query):
        (self.folder / "query").write_bytes(query)
        return self._openssl("ts -reply -config openssl.cnf -queryfile query")

    def _certify(self, file, name, extensions, by=None):
        key = f"-newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -keyout {file}.key -out {file}.pem"
        issuer = f"-CA {by}.pem -CAkey {by}.key" if by else ""
        self._openssl(
            f"req -x509 -config openssl.cnf -extensions {extensions} {key} {issuer} -subj", f"/CN={name}"
        )

    def _openssl(self, words, *more):
        command = ["openssl", *words.split(), *more]
        return subprocess.run(command, cwd=self.folder, capture_output=True, check=True).stdout


def strangers_check(folder, root):
    """Runs the commands that the folder's report gives, on a copy, as far as the first that fails."""
    report = turbohtml.parse((folder / "report.html").read_text("utf-8"))
    commands = [block.text for block in report.select("pre")]
    with tempfile.TemporaryDirectory() as copy:
        shutil.copytree(folder, copy, dirs_exist_ok=True)
        shutil.copy(root, f"{copy}/root.pem")
        script = "\n".join(command for command in commands if not command.startswith("pastweb"))
        return subprocess.run(["sh", "-ec", script], cwd=copy, capture_output=True, encoding="utf-8")
