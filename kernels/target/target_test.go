package target

import "testing"

func TestFor(t *testing.T) {
	for arch, want := range map[string]Target{
		"cpu": Host, "gfx942": "gfx942", "gfx1103": "gfx11-generic", "gfx803": "",
		"sm_86": "sm_80", "sm_90": "sm_90a", "sm_120": "sm_90", "sm_70": "",
	} {
		if got, err := For(arch); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, error %v; want %q", arch, got, err, want)
		}
	}
}

func TestTheEnvironmentOverridesAGPUsTarget(t *testing.T) {
	t.Setenv(Variable, "sm_75")
	for arch, want := range map[string]Target{"sm_90": "sm_75", "cpu": Host} {
		if got, err := For(arch); got != want || err != nil {
			t.Errorf("%s: got %q, error %v; want %q", arch, got, err, want)
		}
	}
	t.Setenv(Variable, "sm_1")
	if _, err := For("sm_90"); err == nil {
		t.Error("a target that is not built was taken")
	}
}
