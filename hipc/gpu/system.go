package gpu

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"hipstress/hipc"
	"hipstress/hipc/sysfs"
)

// System starts the runtime and describes its devices. It creates no context on any of them.
func (b *backend) System() (hipc.System, error) {
	system := hipc.System{Backend: b.name, Library: b.path}
	count, err := b.countDevices()
	if err != nil {
		return system, b.noDevice(err)
	}
	version, err := get[int32](b, fnVersion)
	if err != nil {
		return system, err
	}
	system.RuntimeVersion, system.DriverVersion = b.versions(int(version), b.path)
	if int(version) < b.oldest {
		// Left to try, HIP 5.2 refuses the kernels with an error that reads as the device's fault.
		oldest, _ := b.versions(b.oldest, b.path)
		return system, noDriver{fmt.Errorf("the %s %s is version %s, and the kernels need %s or later: %s",
			b.title, b.path, system.RuntimeVersion, oldest, b.install)}
	}
	for index := range int(count) {
		device, err := b.device(index)
		if err != nil {
			return system, fmt.Errorf("describing %s device %d: %w", b.name, index, err)
		}
		system.Devices = append(system.Devices, device)
	}
	return system, nil
}

func (b *backend) countDevices() (int32, error) {
	if err := b.run(fnInit, 0); err != nil {
		return 0, err
	}
	count, err := get[int32](b, fnDeviceCount)
	if err == nil && count == 0 {
		err = b.check(fnDeviceCount, hipc.CodeNoDevice)
	}
	return count, err
}

// ErrNoDriver matches an error of System that shows nothing about the GPUs: the kernel driver is missing or
// closed to this user, or the library is too old or does not suit it.
var ErrNoDriver = errors.New("no usable kernel driver")

// ErrNotReady matches the refusal of a driver that is waiting for NVIDIA's Fabric Manager, as it does for a while after
// every boot. ErrDeadDriver matches that of one which cannot work until it is loaded again.
var (
	ErrNotReady   = errors.New("the NVLink fabric is not up yet; if this lasts, look at nvidia-fabricmanager")
	ErrDeadDriver = errors.New("the kernel's driver is not of the library's version")
)

type noDriver struct{ error }

func (e noDriver) Unwrap() []error { return []error{e.error, ErrNoDriver} }

// noDevice adds the likely reasons to the runtime's refusal to start.
func (b *backend) noDevice(refusal error) error {
	//exhaustive:ignore // The advice below serves every other code.
	switch hipc.CodeOf(refusal) {
	case codeSystemNotReady:
		return noDriver{fmt.Errorf("%w: %w", refusal, ErrNotReady)}
	case codeDriverMismatch:
		refusal = fmt.Errorf("%w: %w", refusal, ErrDeadDriver)
	}
	var advice strings.Builder
	if trouble := b.driverTrouble(); trouble != "" {
		advice.WriteString("; " + trouble)
	}
	unreachable := advice.Len() > 0 || slices.Contains(driverCodes, hipc.CodeOf(refusal))
	for _, name := range b.filters {
		if value, ok := os.LookupEnv(name); ok {
			fmt.Fprintf(&advice, "; %s=%q limits which GPUs are visible", name, value)
		}
	}
	err := fmt.Errorf("the %s %s finds no usable GPU: %w%s", b.title, b.path, refusal, &advice)
	if unreachable {
		return noDriver{err}
	}
	return err
}

// driverTrouble says why the user cannot reach the kernel driver. It is empty if they can.
func (v *vendor) driverTrouble() string {
	for _, node := range v.nodes {
		if trouble := v.nodeTrouble(node); trouble != "" {
			return trouble
		}
	}
	return ""
}

// nodeTrouble is empty if the user may open one of the device files that match a pattern.
func (v *vendor) nodeTrouble(pattern string) string {
	trouble := pattern + " does not exist: " + v.noNode
	nodes, _ := filepath.Glob(sysfs.Path(pattern)) // The patterns are well formed.
	for _, node := range nodes {
		err := unix.Access(node, unix.R_OK|unix.W_OK)
		if err == nil {
			return ""
		}
		trouble = fmt.Sprintf("%s cannot be opened (%v): join the group that owns it, often render or video", node, err)
	}
	return trouble
}

func (b *backend) device(index int) (hipc.Device, error) {
	d := hipc.Device{Index: index}
	handle, err := b.deviceHandle(index)
	if err != nil {
		return d, err
	}
	d.PCI = b.pciAddress(handle)
	if err := b.describe(b, &d, handle); err != nil {
		return d, err
	}
	d.NoClusters = cmp.Or(d.NoClusters, b.lacks(fnLaunchCluster))
	d.NoPools = cmp.Or(b.lacks(fnMallocAsync, fnMallocFromPool, fnFreeAsync, fnDefaultPool, fnPoolCreate,
		fnPoolDestroy, fnPoolSetAttribute), d.NoPools)
	return d, nil
}

// pciAddress is empty where the runtime gives none, as in some virtual machines.
func (b *backend) pciAddress(handle uint64) string {
	text, err := b.text(fnDevicePCI, handle)
	if err != nil {
		return ""
	}
	var domain, bus, slot, number uint32
	if _, err := fmt.Sscanf(text, "%x:%x:%x.%x", &domain, &bus, &slot, &number); err != nil {
		return ""
	}
	return fmt.Sprintf("%04x:%02x:%02x.%x", domain, bus, slot, number)
}

// text calls a function that writes a string about a device.
func (b *backend) text(f function, handle uint64) (string, error) {
	var buffer [256]byte
	_, err := b.call(f, buffer[:], uint64(len(buffer)), handle)
	return unix.ByteSliceToString(buffer[:]), err
}

func (b *backend) uuid(handle uint64) (id [16]byte, ok bool) {
	_, err := b.call(fnDeviceUUID, id[:], handle)
	return id, err == nil
}

// supports reads an attribute that is a flag. A runtime that does not know the attribute lacks the feature.
func (b *backend) supports(attribute, handle uint64) bool {
	flag, err := get[int32](b, fnDeviceAttribute, attribute, handle)
	return err == nil && flag != 0
}

const noPoolSupport = "the runtime reports no memory pools on this device"
