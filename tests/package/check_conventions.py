"""Projects that use sluice as CMake's conventions allow: check_conventions.py CMAKE [TEST...]"""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

CMAKE = sys.argv.pop(1)
ROOT = Path(__file__).resolve().parents[2]
CONSUMER = ROOT / "tests" / "package" / "consumer"
NO_TOOLKIT = "-DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON"


def run(*command: str | Path) -> str:
    """The output of a command that must succeed."""
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise AssertionError(f"{command} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


class Project(unittest.TestCase):
    def setUp(self) -> None:
        self.work = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.prefix = self.work / "prefix"
        self.build = self.work / "build"
        self.write("main.cpp", "int main() {}\n")
        self.write("main.cu", "int main() {}\n")

    def write(self, name: str, text: str) -> None:
        (self.work / name).parent.mkdir(parents=True, exist_ok=True)
        (self.work / name).write_text(text)

    def install_sluice(self) -> None:
        run(CMAKE, "-S", ROOT, "-B", self.work / "sluice", "-DBUILD_TESTING=OFF")
        run(CMAKE, "--install", self.work / "sluice", "--prefix", self.prefix)

    def configure(self, languages: str, text: str, *flags: str) -> str:
        head = f"cmake_minimum_required(VERSION 3.25)\nproject(user LANGUAGES {languages})\n"
        self.write("CMakeLists.txt", head + text)
        prefix = f"-DCMAKE_PREFIX_PATH={self.prefix}"
        return run(CMAKE, "-S", self.work, "-B", self.build, "-G", "Ninja", prefix, *flags)

    def commands(self, target: str) -> str:
        return run("ninja", "-C", self.build, "-t", "commands", target)


class Host(Project):
    def test_components_are_checked(self) -> None:
        self.install_sluice()
        known = "find_package(sluice REQUIRED COMPONENTS host host_compiled OPTIONAL_COMPONENTS x)"
        self.configure("CXX", known, NO_TOOLKIT)
        for component, cause in (("hots", "no component"), ("compiled", "CUDA Toolkit")):
            with self.assertRaisesRegex(AssertionError, rf"(?s)Reason given.*{cause}"):
                self.configure("CXX", f"find_package(sluice REQUIRED COMPONENTS {component})")

    def test_quiet_is_quiet(self) -> None:
        self.install_sluice()
        self.assertNotIn("sluice:", self.configure("CXX", "find_package(sluice QUIET)", NO_TOOLKIT))

    def test_an_exported_library_brings_the_compiled_engine_to_its_users(self) -> None:
        self.configure(
            "CXX",
            f"""add_subdirectory({ROOT} sluice)
            add_library(doubler STATIC {CONSUMER}/doubler.cu)
            set_source_files_properties({CONSUMER}/doubler.cu PROPERTIES LANGUAGE CXX)
            target_link_libraries(doubler PUBLIC sluice::host_compiled)
            add_library(plain INTERFACE)
            target_link_libraries(plain INTERFACE sluice::host)
            install(TARGETS doubler plain EXPORT user)
            install(EXPORT user DESTINATION share)""",
            NO_TOOLKIT,
            "-DSLUICE_INSTALL=ON",
        )
        run(CMAKE, "--build", self.build)
        run(CMAKE, "--install", self.build, "--prefix", self.prefix)

        # As a shared library, to show that the engine is position-independent.
        self.build = self.work / "second"
        self.configure(
            "CXX",
            f"""find_package(sluice REQUIRED)
            find_package(sluice REQUIRED)
            include({self.prefix}/share/user.cmake)
            add_library(whole SHARED main.cpp)
            target_link_libraries(whole PRIVATE sluice::host_compiled)
            target_link_options(whole PRIVATE LINKER:--whole-archive
                $<TARGET_FILE:sluice_host_engine> LINKER:--no-whole-archive)
            add_executable(app {CONSUMER}/main.cpp)
            target_link_libraries(app PRIVATE doubler)""",
            NO_TOOLKIT,
        )
        run(CMAKE, "--build", self.build)
        self.assertIn(f"{self.prefix}/share/sluice/sluice.cpp", self.commands("app"))
        self.assertEqual(run(self.build / "app"), "the answer is 42\n")

    def test_a_subdirectory_installs_nothing_unasked(self) -> None:
        self.configure("CXX", f"add_subdirectory({ROOT} sluice)", NO_TOOLKIT)
        run(CMAKE, "--install", self.build, "--prefix", self.prefix)
        self.assertFalse(self.prefix.exists())


class Cuda(Project):
    def test_cuda_may_be_enabled_in_a_subdirectory_alone(self) -> None:
        self.install_sluice()
        self.write(
            "gpu/CMakeLists.txt",
            """enable_language(CUDA)
            add_executable(on_gpu ../main.cu)
            target_link_libraries(on_gpu PRIVATE sluice::sluice)""",
        )
        for get in ("find_package(sluice REQUIRED)", f"add_subdirectory({ROOT} sluice)"):
            self.configure(
                "CXX",
                f"""{get}
                add_subdirectory(gpu)
                add_executable(on_host main.cpp)
                target_link_libraries(on_host PRIVATE sluice::host)
                add_executable(without_nvcc main.cpp)
                target_link_libraries(without_nvcc PRIVATE sluice::compiled)""",
            )
            for target in ("on_gpu", "on_host", "without_nvcc"):
                self.assertRegex(self.commands(target), r"-std=\w+\+\+20")

    def test_a_project_without_cxx_compiles_the_engine_with_nvcc(self) -> None:
        self.install_sluice()
        self.configure(
            "CUDA",
            f"""find_package(sluice REQUIRED)
            add_executable(app {ROOT}/examples/first_pipeline.cu)
            target_link_libraries(app PRIVATE sluice::compiled)""",
        )
        run(CMAKE, "--build", self.build)
        self.assertRegex(self.commands("app"), r"nvcc .* -x cu .*share/sluice/sluice.cpp")

    def test_each_target_links_the_runtime_that_it_asks_for(self) -> None:
        self.configure(
            "CXX CUDA",
            f"""add_subdirectory({ROOT} sluice)
            foreach(runtime IN ITEMS Shared Static None)
              add_executable(${{runtime}} main.cu)
              set_target_properties(${{runtime}} PROPERTIES CUDA_RUNTIME_LIBRARY ${{runtime}})
              target_link_libraries(${{runtime}} PRIVATE sluice::compiled)
            endforeach()
            add_executable(Default main.cpp)
            target_link_libraries(Default PRIVATE sluice::sluice)""",
        )
        for target in ("Shared", "Static", "None", "Default"):
            link = self.commands(target).splitlines()[-1]
            self.assertEqual("cudart_static" in link, target in ("Static", "Default"), link)
            self.assertEqual("libcudart.so" in link, target == "Shared", link)

    def test_the_project_chooses_its_cccl(self) -> None:
        self.install_sluice()
        self.write(
            "own/cccl-config.cmake",
            """add_library(CCCL::CCCL INTERFACE IMPORTED)
            target_compile_definitions(CCCL::CCCL INTERFACE OWN_CCCL)""",
        )
        choose = f"set(CCCL_ROOT {self.work}/own)\n"
        find = "find_package(sluice REQUIRED)\n"
        app = "add_executable(app main.cpp)\ntarget_link_libraries(app PRIVATE sluice::sluice)\n"
        own = "find_package(CCCL REQUIRED)\ntarget_link_libraries(app PRIVATE CCCL::CCCL)"
        for name, text in (("before", choose + find + app), ("after", find + app + choose + own)):
            self.build = self.work / name
            self.configure("CXX", text)
            self.assertIn("-DOWN_CCCL", self.commands("app"))


if __name__ == "__main__":
    unittest.main()
