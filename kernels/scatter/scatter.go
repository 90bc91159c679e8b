// Package scatter holds the hash that kernels make their data with. It is apart from package kernels so that the
// generator of the kernels can use it without building them.
package scatter

// Mix is a bijection that scatters nearby numbers. It is mix in portable.h.
func Mix(x uint32) uint32 {
	x = (x ^ x>>16) * 0x7feb352d
	x = (x ^ x>>15) * 0x846ca68b
	return x ^ x>>16
}
