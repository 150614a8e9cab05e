"""Checks what Doxygen and Universal Ctags make of the headers: check_reference.py"""

import subprocess
import tempfile
import unittest
from xml.etree import ElementTree

from sources import FUNCTION, HEADERS, ROOT, TYPE, namespaces_of, public_names


class Doxygen(unittest.TestCase):
    def test_the_reference_has_the_public_names_and_no_others(self) -> None:
        with tempfile.TemporaryDirectory() as work:
            settings = f"@INCLUDE = Doxyfile\nOUTPUT_DIRECTORY = {work}\nGENERATE_XML = YES\n"
            result = subprocess.run(
                ["doxygen", "-"], input=settings, cwd=ROOT, capture_output=True, text=True
            )
            self.assertEqual(result.returncode, 0, result.stderr)
            self.assertNotIn("warning", result.stderr)
            index = ElementTree.parse(f"{work}/xml/index.xml")

        names = set()
        for scope in index.iterfind("compound"):
            if scope.get("kind") in ("namespace", "class", "struct"):
                name = scope.findtext("name", "")
                # The XML has private friends too, which the pages leave out.
                shown = scope.iterfind("member[@kind!='friend']/name")
                names |= {name, *(f"{name}::{member.text}" for member in shown)}

        members = {"pipeline::run", "stream_ref::sync", "builders::pipeline_builder::copy_in"}
        self.assertEqual({f"sluice::{name}" for name in public_names() | members} - names, set())
        self.assertEqual([n for n in names if "detail" in n or not n.startswith("sluice")], [])


class Ctags(unittest.TestCase):
    def test_it_finds_the_classes_and_functions_of_every_header(self) -> None:
        command = ["ctags", "-R", "-x", "--_xformat=%F %N", "--kinds-C++=+p", "include"]
        output = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
        wanted = {
            f"include/sluice/{header} {name}"
            for header in HEADERS
            for _, text in namespaces_of(header)
            for name in TYPE.findall(text) + FUNCTION.findall(text)
            if not name.startswith("SLUICE_")
        }
        self.assertIn("include/sluice/pipeline/pipeline.hpp pipeline", wanted)
        self.assertIn("include/sluice/resource/copy.hpp copy", wanted)
        self.assertEqual(wanted - set(output.stdout.splitlines()), set())


if __name__ == "__main__":
    unittest.main()
