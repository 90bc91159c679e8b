// Package nvmlstubs defines the NVML functions that go-nvml calls, each as a call into the loaded library.
//
// go-nvml leaves them undefined, for the loader to find at their first call. A program that does so cannot start under
// LD_BIND_NOW or be linked with -z now, and ends at once if it calls a function that the driver lacks.
package nvmlstubs

//go:generate ./list.sh

import "C"
