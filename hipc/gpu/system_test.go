package gpu

import (
	"errors"
	"os"
	"testing"

	"hipstress/hipc"
)

func TestNoDeviceIsToldFromNoDriver(t *testing.T) {
	dev := t.TempDir()
	create(t, dev+"/kfd")
	create(t, dev+"/renderD129")
	// Even root cannot open a link that leads nowhere.
	if err := errors.Join(os.Symlink("nowhere", dev+"/renderD128"), os.Symlink("nowhere", dev+"/closed")); err != nil {
		t.Fatal(err)
	}
	s := newStandIn(t, hip)
	for _, c := range []struct {
		second   string
		code     hipc.Code
		noDriver bool
		words    string
	}{
		{"renderD*", hipc.CodeNoDevice, false, "hipInit failed with error 100"},
		{"renderD*", codeInsufficientDriver, true, "hipInit failed with error 35"},
		{"missing*", hipc.CodeNoDevice, true, "missing* does not exist: load the amdgpu driver"},
		{"closed", hipc.CodeNoDevice, true, "closed cannot be opened"},
	} {
		v := *hip
		v.nodes = []string{dev + "/kfd", dev + "/" + c.second}
		s.vendor = &v
		s.failNext(c.code)
		_, err := s.System()
		mustContain(t, err, c.words)
		if errors.Is(err, ErrNoDriver) != c.noDriver || hipc.CodeOf(err) != c.code {
			t.Errorf("with %s, ErrNoDriver should be %v: %v", c.second, c.noDriver, err)
		}
	}
}

func TestAnOldRuntimeIsRefused(t *testing.T) {
	for _, c := range []struct {
		vendor *vendor
		tooOld int32
		words  string
	}{
		{hip, 50221153, "is version 5.2.21153, and the kernels need 5.7.0 or later: install ROCm"},
		{cuda, 10020, "is version 10.2, and the kernels need 11.0 or later"},
	} {
		s := newStandIn(t, c.vendor)
		version := hipc.View[int32](s.variable("version"), 1)
		version[0] = c.tooOld
		_, err := s.System()
		mustContain(t, err, c.words)
		if !errors.Is(err, ErrNoDriver) {
			t.Errorf("an old runtime says something about the GPUs: %v", err)
		}
		version[0] = int32(c.vendor.oldest)
		if _, err := s.System(); err != nil {
			t.Error(err)
		}
	}
}
