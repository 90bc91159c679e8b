package kernels

import (
	"fmt"

	"hipstress/hipc"
	"hipstress/kernels/target"
)

// Load loads a module on the thread's current device, which has that architecture. The image must outlive
// the module. A failure goes to the thread.
func Load(t *hipc.Thread, module, arch string) (hipc.Module, *hipc.Image) {
	if t.Err() != nil {
		return 0, nil
	}
	chip, err := target.For(arch)
	if err != nil {
		t.Fail(err)
		return 0, nil
	}
	image, err := Image(module, chip)
	t.Fail(err)
	handle := t.ModuleLoad(image)
	err = t.TakeErr()
	if err != nil && chip.Generic() {
		const advice = "%s runs the %s kernels, which need HIP 6.4 or later; or %s (%w)"
		t.Fail(fmt.Errorf(advice, arch, chip, target.HowToAdd(arch), err))
	} else if err != nil {
		t.Fail(fmt.Errorf("loading the %s kernels for %s: %w", module, chip, err))
	}
	return handle, image
}
