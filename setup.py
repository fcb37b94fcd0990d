"""Builds kompute_c._core and the shader compiler. The package's metadata is in pyproject.toml."""

import os
import shlex
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import PlatformError

SYSTEM_PREFIXES = (Path("/usr/local"), Path("/usr"))
LIBRARY_FOLDERS = (f"lib/{sysconfig.get_config_var('MULTIARCH') or ''}", "lib64", "lib")

# Each header, with the libraries that must lie under the same prefix.
DEPENDENCIES = {
    "vulkan/vulkan_core.h": (),
    "spirv/unified1/spirv.h": (),
    "spirv-tools/libspirv.h": ("SPIRV-Tools",),
    "glslang/Public/ShaderLang.h": ("glslang", "glslang-default-resource-limits"),
    "glslang/build_info.h": (),
}
# What a static library needs in turn. Which of these exist depends on glslang's version.
STATIC_PARTS = {
    "glslang": (
        *("MachineIndependent", "GenericCodeGen", "OSDependent", "OGLCompiler", "HLSL"),
        *("SPIRV", "SPIRV-Tools-opt"),
    )
}
INSTALL_HINT = """Install the build dependencies:
  Debian, Ubuntu:  sudo apt-get install g++ libvulkan-dev glslang-dev spirv-tools spirv-headers
  conda-forge:     conda install -c conda-forge glslang spirv-tools spirv-headers libvulkan-headers
or set VULKAN_SDK to the folder that holds their include/ and lib/."""

# Names the folder that .ci/windows-headers makes, for a cross-build.
WINDOWS_SDK = os.environ.get("KOMPUTE_C_WINDOWS_SDK")
MINGW = "x86_64-w64-mingw32-gcc-posix"

COMPILER = "kompute-glslang.exe" if WINDOWS_SDK else "kompute-glslang"
COMPILER_SOURCES = [
    *sorted(Path("csrc/compiler").glob("*.c*")),
    *(Path(f"csrc/core/base/{name}.c") for name in ("base", "error", "faults", "os", "os_windows")),
]
STANDARDS = {".c": "-std=c17", ".cpp": "-std=c++17"}


def search_prefixes() -> list[Path]:
    if WINDOWS_SDK:
        return [Path(WINDOWS_SDK).absolute()]
    named = (os.environ.get(variable) for variable in ("VULKAN_SDK", "CONDA_PREFIX"))
    return [*(Path(prefix).absolute() for prefix in named if prefix), *SYSTEM_PREFIXES]


def find_library(prefix: Path, name: str) -> Path | None:
    """Prefers an archive, which leaves the module with one dependency fewer at run time."""
    paths = (
        prefix / folder / f"lib{name}{suffix}"
        for suffix in (".a", ".so")
        for folder in LIBRARY_FOLDERS
    )
    return next((path for path in paths if path.exists()), None)


def find_toolchain() -> tuple[list[Path], list[Path]]:
    """The prefixes that supply headers, in search order, and the libraries to link."""
    prefixes = search_prefixes()
    used: set[Path] = set()
    libraries: list[Path] = []
    missing: list[str] = []
    for header, names in DEPENDENCIES.items():
        prefix = next((path for path in prefixes if (path / "include" / header).exists()), None)
        if prefix is None:
            missing.append(header)
            continue
        used.add(prefix)
        for name in names:
            library = find_library(prefix, name)
            if library is None:
                missing.append(f"lib{name}")
                continue
            # Before version 15 a shared glslang keeps its code generator in libSPIRV.
            parts = STATIC_PARTS.get(name, ())
            if library.suffix == ".so":
                parts = tuple(part for part in parts if part == "SPIRV")
            libraries += [library, *filter(None, (find_library(prefix, part) for part in parts))]
    if missing:
        searched = ", ".join(map(str, prefixes))
        raise PlatformError(
            f"kompute_c cannot find {', '.join(missing)} under {searched}\n{INSTALL_HINT}"
        )
    return [prefix for prefix in prefixes if prefix in used], libraries


class BuildCore(build_ext):
    """Looks for the toolchain only when compiling, so that an sdist can be made without it."""

    def build_extension(self, ext: Extension) -> None:
        if sys.platform == "win32":
            raise PlatformError(
                "kompute_c cannot be built on Windows: install the wheel that "
                "`make wheel-windows` builds on Debian"
            )
        prefixes, libraries = find_toolchain()
        for prefix in prefixes:
            if prefix not in SYSTEM_PREFIXES:
                ext.extra_compile_args += ["-isystem", str(prefix / "include")]
        # glslang's archives refer to each other in a cycle.
        ext.extra_link_args += ["-Wl,--start-group", *map(str, libraries), "-Wl,--end-group"]
        if WINDOWS_SDK:
            self.target_windows(ext, prefixes[0])
        else:
            self.target_linux(ext, libraries)
        # A change of toolchain must rebuild the module, and file times do not show one.
        self.force = True
        self.compile_in_parallel()
        super().build_extension(ext)
        self.build_compiler(ext)

    def target_linux(self, ext: Extension, libraries: list[Path]) -> None:
        import numpy

        ext.extra_compile_args += ["-isystem", numpy.get_include()]
        # A call crosses many small functions, in our own files and in Python's.
        ext.extra_compile_args += ["-flto=auto", "-fno-plt", "-fno-strict-aliasing"]
        ext.extra_link_args += ["-flto=auto", "-lstdc++", "-ldl", "-lm"]
        shared_folders = {path.parent for path in libraries if path.suffix == ".so"}
        for folder in sorted(shared_folders):
            if not folder.is_relative_to("/usr"):
                ext.extra_link_args.append(f"-Wl,-rpath,{folder}")

    def target_windows(self, ext: Extension, sdk: Path) -> None:
        """Replaces the tools, flags and folders that setuptools took from the running Python."""
        compile_c = [MINGW, "-DNDEBUG", "-fwrapv", *shlex.split(os.environ.get("CFLAGS", ""))]
        self.compiler.set_executables(
            compiler_so=compile_c,
            compiler_so_cxx=compile_c,
            linker_so=[MINGW, "-shared"],
            linker_exe=[MINGW],
        )
        self.compiler.set_include_dirs([])
        self.compiler.set_library_dirs([str(sdk / "lib")])
        # With GCC's own libraries inside, the module needs only Python's DLL and the system's.
        ext.extra_link_args += ["-static", "-s", "-lstdc++", "-lpython3"]

    def get_ext_filename(self, fullname: str) -> str:
        if WINDOWS_SDK:
            return f"{Path(*fullname.split('.'))}.pyd"
        return super().get_ext_filename(fullname)

    def build_compiler(self, ext: Extension) -> None:
        """Links the program that runs glslang, with the extension's flags."""
        objects = self.compiler.compile(
            list(map(str, COMPILER_SOURCES)),
            output_dir=self.build_temp,
            include_dirs=ext.include_dirs,
            extra_postargs=ext.extra_compile_args,
        )
        self.compiler.link_executable(
            objects,
            COMPILER,
            output_dir=str(self.built_compiler().parent),
            extra_postargs=[*ext.extra_link_args, *shlex.split(os.environ.get("LDFLAGS", ""))],
        )

    def built_compiler(self) -> Path:
        return Path(self.build_lib, "kompute_c", COMPILER)

    def copy_extensions_to_source(self) -> None:
        super().copy_extensions_to_source()
        self.copy_file(str(self.built_compiler()), str(Path("kompute_c", COMPILER)))

    def get_output_mapping(self) -> dict[str, str]:
        in_place = {str(self.built_compiler()): str(Path("kompute_c", COMPILER))}
        return super().get_output_mapping() | (in_place if self.inplace else {})

    def compile_in_parallel(self) -> None:
        compile_files = self.compiler.compile

        def compile_each(
            sources: list[str], extra_postargs: list[str], **options: Any
        ) -> list[str]:
            def compile_one(file: str) -> str:
                flags = [STANDARDS[Path(file).suffix], *extra_postargs]
                return compile_files([file], extra_postargs=flags, **options)[0]

            with ThreadPoolExecutor(os.cpu_count()) as pool:
                return list(pool.map(compile_one, sources))

        self.compiler.compile = compile_each  # type: ignore[assignment,method-assign]


core = Extension(
    "kompute_c._core",
    sources=sorted(str(file) for file in Path("csrc").rglob("*.c") if "compiler" not in file.parts),
    include_dirs=["csrc"],
    define_macros=[
        ("_GNU_SOURCE", ""),
        ("Py_LIMITED_API", "0x030B0000"),
        ("NPY_TARGET_VERSION", "NPY_1_25_API_VERSION"),
        ("NPY_NO_DEPRECATED_API", "NPY_1_25_API_VERSION"),
    ],
    extra_compile_args=["-O2", "-fvisibility=hidden", "-pthread"],
    extra_link_args=["-pthread", "-Wl,--exclude-libs,ALL", "-Wl,--gc-sections", "-Wl,--as-needed"],
    py_limited_api=True,
)

# Headers from 3.12 on assume an immortal None, so a wheel is tagged with its headers' version.
if WINDOWS_SDK:
    tags = {"py_limited_api": "cp311", "plat_name": "win_amd64"}
else:
    tags = {"py_limited_api": f"cp3{sys.version_info.minor}"}

setup(
    packages=[
        *find_packages(include=["kompute_c", "kompute_c.*"], exclude=["*._pytest_plugin"]),
        "kompute_c.shaders",
        "pytest_kompute_c",
    ],
    # The plugin is a package of its own so that pytest can load it without importing numpy.
    package_dir={"kompute_c.shaders": "shaders", "pytest_kompute_c": "kompute_c/_pytest_plugin"},
    package_data={"kompute_c": ["py.typed", "*.pyi"], "kompute_c.shaders": ["**/*"]},
    ext_modules=[core],
    cmdclass={"build_ext": BuildCore},
    options={"bdist_wheel": tags},
)
