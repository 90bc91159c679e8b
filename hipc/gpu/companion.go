package gpu

import (
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"hipstress/hipc"
)

// A companion is an optional library of the vendor's that works on top of the runtime, such as a BLAS.
type companion struct {
	title string
	// variable is the environment variable that names the one file to load.
	variable string
	// sonames are the file's names, best first.
	sonames []string
	// wheel is the library's folder under site-packages/nvidia, for one of NVIDIA's.
	wheel string
}

// openCompanion loads the first file that accept takes. If there is none, the error is a [hipc.NoLibraryError].
func (b *backend) openCompanion(c companion, accept func(lib library) error) error {
	files := []string{os.Getenv(c.variable)}
	isNamed := files[0] != ""
	if !isNamed {
		files = b.companionFiles(c)
	}
	var complaints []string
	for _, file := range files {
		err := b.tryCompanion(file, accept)
		if err == nil {
			return nil
		}
		unknownToLoader := !isNamed && slices.Contains(c.sonames, file) && errors.Is(err, errNotLoaded)
		if !unknownToLoader {
			complaints = append(complaints, err.Error())
		}
	}
	if complaints == nil {
		return &hipc.NoLibraryError{Reason: fmt.Sprintf("%s is not installed; %s can name it", c.title, c.variable)}
	}
	reason := fmt.Sprintf("no usable %s: %s", c.title, strings.Join(complaints, "; "))
	return &hipc.NoLibraryError{Reason: reason, Named: isNamed}
}

var errNotLoaded = errors.New("cannot load")

func (b *backend) tryCompanion(file string, accept func(lib library) error) error {
	if err := b.sharesRuntime(file); err != nil {
		return err
	}
	lib, err := openLibrary(file)
	if err != nil {
		return fmt.Errorf("%w %w", errNotLoaded, err)
	}
	// A library that is refused stays loaded, because the vendors' libraries register code with the runtime.
	err = b.sharesRuntime(lib.path())
	if err != nil {
		return err
	}
	if err := accept(lib); err != nil {
		return fmt.Errorf("%s %w", lib.path(), err)
	}
	return nil
}

// sharesRuntime refuses a library that would bring a second HIP into the process, which knows none of our streams.
func (b *backend) sharesRuntime(file string) error {
	ours := dynamicStrings(b.path, elf.DT_SONAME)
	for _, needed := range dynamicStrings(file, elf.DT_NEEDED) {
		if strings.HasPrefix(needed, "libamdhip64") && !slices.Contains(ours, needed) {
			return fmt.Errorf("%s was built for %s, and the runtime is %s", file, needed, b.path)
		}
	}
	return nil
}

// dynamicStrings reads a library's dynamic section. A file that cannot be read is left for the loader to explain.
func dynamicStrings(file string, tag elf.DynTag) []string {
	object, err := elf.Open(file)
	if err != nil {
		return nil
	}
	defer object.Close()
	values, _ := object.DynString(tag)
	return values
}

// companionFiles lists what to try: for each name, its files in the folders and then the loader's own choice.
func (b *backend) companionFiles(c companion) []string {
	folders := append([]string{filepath.Dir(b.path)}, b.folders()...)
	if b.contexts {
		folders = append(folders, cudaToolkitFolders("/usr/local")...)
	}
	folders = append(folders, pythonFolders(c.wheel)...)
	var files []string
	for _, name := range c.sonames {
		for _, file := range filesIn(folders, []string{name}) {
			if !slices.Contains(files, file) {
				files = append(files, file)
			}
		}
		files = append(files, name)
	}
	return files
}

// cudaToolkitFolders lists where CUDA's libraries may lie: first what the user chose, then what is under local.
func cudaToolkitFolders(local string) []string {
	folders := filepath.SplitList(os.Getenv("LD_LIBRARY_PATH"))
	roots := []string{os.Getenv("CUDA_HOME"), os.Getenv("CUDA_PATH")}
	if compiler, err := exec.LookPath("nvcc"); err == nil {
		roots = append(roots, filepath.Dir(filepath.Dir(compiler)))
	}
	roots = append(roots, filepath.Join(local, "cuda"))
	for _, root := range append(roots, newestFirst(local, "cuda-")...) {
		if root != "" {
			folders = append(folders, filepath.Join(root, "lib64"), filepath.Join(root, "lib"))
		}
	}
	return folders
}

// pythonFolders lists where conda and pip put the vendors' libraries, for the active environment, the Python that is
// on the path, and the user's and the system's own packages.
func pythonFolders(wheel string) []string {
	roots := []string{os.Getenv("VIRTUAL_ENV"), os.Getenv("CONDA_PREFIX")}
	if python, err := exec.LookPath("python3"); err == nil {
		roots = append(roots, filepath.Dir(filepath.Dir(python)))
	}
	if home, err := os.UserHomeDir(); err == nil {
		roots = append(roots, filepath.Join(home, ".local"))
	}
	var folders []string
	for _, root := range append(roots, "/usr/local") {
		if root == "" {
			continue
		}
		folders = append(folders, filepath.Join(root, "lib"))
		for _, python := range newestFirst(filepath.Join(root, "lib"), "python3") {
			folders = append(folders, wheelFolders(filepath.Join(python, "site-packages"), wheel)...)
			folders = append(folders, wheelFolders(filepath.Join(python, "dist-packages"), wheel)...)
		}
	}
	return folders
}

func wheelFolders(packages, wheel string) []string {
	nvidia := filepath.Join(packages, "nvidia")
	// From CUDA 13 on, NVIDIA's wheels share one folder for each major version.
	wheels := slices.Concat(
		newestFirst(nvidia, "cu1"),
		[]string{filepath.Join(nvidia, wheel)},
		newestFirst(packages, "_rocm_sdk_libraries"),
		[]string{filepath.Join(packages, "torch")},
	)
	for i := range wheels {
		wheels[i] = filepath.Join(wheels[i], "lib")
	}
	return wheels
}
