package gpu

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"hipstress/hipc"
)

// Vendors names the GPU back ends in the order to try them. HIP is first, unless only NVIDIA's driver can be
// reached: loading a HIP that has no device costs tens of milliseconds and megabytes.
func Vendors() []string { return inOrder(hip, cuda) }

// Reachable names the GPU back ends whose driver the user can open.
func Reachable() []string {
	var names []string
	for _, v := range []*vendor{hip, cuda} {
		if v.driverTrouble() == "" {
			names = append(names, v.name)
		}
	}
	return names
}

func inOrder(first, second *vendor) []string {
	if first.driverTrouble() != "" && second.driverTrouble() == "" {
		first, second = second, first
	}
	return []string{first.name, second.name}
}

// open binds the first library that loads and has every required function.
func (v *vendor) open() (hipc.Backend, error) {
	if name := os.Getenv(v.variable); name != "" {
		b, err := v.bind(name)
		if err != nil {
			return nil, fmt.Errorf("no %s at %s=%s: %w", v.title, v.variable, name, err)
		}
		return b, nil
	}
	folders := v.folders()
	var complaints []string
	for _, name := range append(filesIn(folders, v.sonames), v.sonames...) {
		b, err := v.bind(name)
		if err == nil {
			return b, nil
		}
		// Of the names that the loader merely does not know, one is enough to quote.
		absent := strings.HasPrefix(err.Error(), name+": cannot open shared object file")
		if !absent || len(complaints) == 0 {
			complaints = append(complaints, err.Error())
		}
	}
	return nil, fmt.Errorf("no %s: tried %s in %s (%s); %s", v.title, strings.Join(v.sonames, ", "),
		strings.Join(append(folders, "the loader's path"), ", "), strings.Join(complaints, "; "), v.install)
}

// filesIn returns the first of the names that exists in each folder.
func filesIn(folders, names []string) []string {
	var files []string
	for _, folder := range folders {
		for _, name := range names {
			file := filepath.Join(folder, name)
			if _, err := os.Stat(file); err == nil {
				files = append(files, file)
				break
			}
		}
	}
	return files
}

// rocmFolders lists where ROCm's libraries may lie: first what the user chose, then what is installed
// under opt. All come before the loader's path, where a distribution's much older HIP often is.
func rocmFolders(opt string) []string {
	var folders []string
	add := func(root string, below ...string) {
		folder := filepath.Join(append([]string{root}, below...)...)
		if root != "" && !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	// A tracer sees only the HIP that belongs with it: the one that its program has loaded, as PyTorch does, or the one
	// in the ROCm whose SDK rocprofv3 has loaded.
	add(loadedFolder("libamdhip64.so"))
	add(loadedFolder("librocprofiler-sdk.so"))
	for _, variable := range []string{"ROCM_PATH", "ROCM_HOME", "HIP_PATH"} {
		add(os.Getenv(variable), "lib")
		add(os.Getenv(variable), "lib64")
	}
	for _, folder := range filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")) {
		add(folder)
	}
	for _, variable := range []string{"VIRTUAL_ENV", "CONDA_PREFIX"} {
		if root := os.Getenv(variable); root != "" {
			add(root, "lib")
			for _, python := range newestFirst(filepath.Join(root, "lib"), "python3") {
				add(python, "site-packages", "_rocm_sdk_core", "lib")
			}
		}
	}
	// Environment modules and Spack put ROCm on PATH and may set nothing else.
	if tool, err := exec.LookPath("hipconfig"); err == nil {
		if tool, err = filepath.EvalSymlinks(tool); err == nil && filepath.Dir(tool) != "/usr/bin" {
			add(filepath.Dir(filepath.Dir(tool)), "lib")
		}
	}
	rocm := filepath.Join(opt, "rocm")
	for _, root := range slices.Concat([]string{rocm}, newestFirst(rocm, "core"), newestFirst(opt, "rocm-")) {
		add(root, "lib")
	}
	return folders
}

// loadedFolder returns the folder of a library that is in this process already, or "".
func loadedFolder(soname string) string {
	mappings, _ := os.ReadFile("/proc/self/maps") // Without the file, nothing is known to be loaded.
	for line := range strings.Lines(string(mappings)) {
		_, path, _ := strings.Cut(strings.TrimSpace(line), " /")
		if strings.HasPrefix(filepath.Base(path), soname) {
			return filepath.Dir("/" + path)
		}
	}
	return ""
}

// newestFirst returns the entries of a folder that begin with prefix, by falling version number.
func newestFirst(folder, prefix string) []string {
	entries, _ := os.ReadDir(folder) // A folder that cannot be read holds nothing to load.
	var paths []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	slices.SortFunc(paths, func(a, b string) int {
		return cmp.Or(slices.Compare(numbersIn(b), numbersIn(a)), strings.Compare(a, b))
	})
	return paths
}

func numbersIn(s string) []int {
	var numbers []int
	for digits := range strings.FieldsFuncSeq(s, func(r rune) bool { return !unicode.IsDigit(r) }) {
		n, _ := strconv.Atoi(digits)
		numbers = append(numbers, n)
	}
	return numbers
}
