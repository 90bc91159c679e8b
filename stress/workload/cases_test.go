package workload

import "testing"

func TestOnlyANamedCaseIsDemanded(t *testing.T) {
	cases := []string{"near", "far"}
	withOption := &Workload{Cases: cases, Options: []Option{ChooseCases(cases)}}
	for _, test := range []struct {
		name             string
		workload         *Workload
		given            map[string]string
		chosen, demanded bool
	}{
		{"by default", withOption, nil, true, false},
		{"named", withOption, map[string]string{CasesOption: "near, FAR"}, true, true},
		{"left out", withOption, map[string]string{CasesOption: "near"}, false, false},
		{"all", withOption, map[string]string{CasesOption: AllCases}, true, false},
		{"no such option", &Workload{Cases: cases}, map[string]string{CasesOption: "far"}, true, false},
	} {
		setup := test.workload.NewSetup(test.given)
		if chosen := setup.Chooses("far"); chosen != test.chosen {
			t.Errorf("%s: Chooses is %v", test.name, chosen)
		}
		if demanded := setup.Demands("far"); demanded != test.demanded {
			t.Errorf("%s: Demands is %v", test.name, demanded)
		}
	}
}
