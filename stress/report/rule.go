package report

import (
	"cmp"
	"fmt"
	"slices"

	"hipstress/stress/plan"
)

// A Rule is something that a healthy node does not do. Users can set the level of each by its name, which is the
// cause of the faults and findings that it gives.
type Rule struct {
	Name Cause
	// Level is the default. It is "warn" only for what an operator would not take a node out of service for.
	Level plan.Level
	// Title heads the rule's faults.
	Title  string
	Action Action
	// UnderLoad is set where only a GPU at work shows the trouble, so that `inspect` cannot retest it.
	UnderLoad bool
	// BurnInLevel, if set, is the default in a burn-in.
	BurnInLevel plan.Level
	// BesideVerdict puts the title of a warning in the summary, since it limits what a pass means.
	BesideVerdict bool
}

// Rules lists the rules, in the order of the manual.
func Rules() []*Rule { return rules }

var rules []*Rule

func newRule(name Cause, level plan.Level, action Action, title string) *Rule {
	rule := &Rule{Name: name, Level: level, Action: action, Title: title}
	rules = append(rules, rule)
	return rule
}

func failing(name Cause, action Action, title string) *Rule {
	return newRule(name, plan.LevelFail, action, title)
}

func untested(name Cause, action Action, title string) *Rule {
	return newRule(name, plan.LevelUntested, action, title)
}

func warning(name Cause, action Action, title string) *Rule {
	return newRule(name, plan.LevelWarn, action, title)
}

func (rule *Rule) underLoad() *Rule {
	rule.UnderLoad = true
	return rule
}

// spoilsBurnIn marks a shortfall that any other run can live with.
func (rule *Rule) spoilsBurnIn() *Rule {
	rule.BurnInLevel = plan.LevelUntested
	return rule.underLoad()
}

func (rule *Rule) besideVerdict() *Rule {
	rule.BesideVerdict = true
	return rule.underLoad()
}

// caveats returns the titles of the report's warnings that belong beside its verdict.
func (r *Report) caveats() (titles []string) {
	for _, rule := range rules {
		warns := func(f Finding) bool { return f.Cause == rule.Name && f.Severity == SeverityWarning }
		if rule.BesideVerdict && slices.ContainsFunc(r.Findings, warns) {
			titles = append(titles, rule.Title)
		}
	}
	return titles
}

// FindRule returns the rule of that name, or nil.
func FindRule(name Cause) *Rule {
	if i := slices.IndexFunc(rules, func(rule *Rule) bool { return rule.Name == name }); i >= 0 {
		return rules[i]
	}
	return nil
}

// Breach describes how a device, or with [Nowhere] the node, breaks the rule. [Report.Flag] records it.
func (rule *Rule) Breach(device int, format string, args ...any) Fault {
	f := NewFault(KindHealth, rule.Title, fmt.Sprintf(format, args...))
	f.Cause = rule.Name
	f.Action = rule.Action
	f.Device = device
	return f
}

// policy is what a plan says of the weight of findings, and of how to retest.
type policy struct {
	health  plan.Health
	backend string
	burnIn  bool
	// ofPrograms is set for the jobs that look for bugs in the runtime.
	ofPrograms    bool
	expectDevices int
	expect        *plan.Expect
}

func policyOf(p *plan.Plan) policy {
	ofPrograms := p.Job == plan.JobProgram || p.Job == plan.JobFuzz || p.Job == plan.JobSearch
	if p.Health == nil {
		return policy{health: *plan.DefaultHealth(), ofPrograms: ofPrograms}
	}
	return policy{
		health:        *p.Health,
		backend:       p.Backend,
		burnIn:        p.BurnIn,
		ofPrograms:    ofPrograms,
		expectDevices: p.ExpectDevices,
		expect:        p.Expect,
	}
}

// level is what becomes of something of a cause that would otherwise have the given level.
func (p *policy) level(cause Cause, otherwise plan.Level) plan.Level {
	level := otherwise
	if rule := FindRule(cause); rule != nil && p.burnIn {
		level = cmp.Or(rule.BurnInLevel, level)
	}
	level = cmp.Or(p.health.Levels[string(cause)], level)
	if level == plan.LevelWarn && p.health.Strict {
		return plan.LevelFail
	}
	return level
}

//exhaustive:ignore // The other levels make no finding.
var levelSeverities = map[plan.Level]Severity{plan.LevelUntested: SeverityUntested, plan.LevelWarn: SeverityWarning}

// Flag records the breach of a rule at the level that the run gives to it: as a fault, as a finding, or not at all.
// It returns that level. A breach is a state, which counts once however long it lasts, so flagging it again only
// brings its message up to date.
func (r *Report) Flag(breach Fault) plan.Level {
	level := r.policy.level(breach.Cause, FindRule(breach.Cause).Level)
	subject := Subject{Device: breach.Device, Peer: breach.Peer, Link: breach.Link}
	finding := Finding{
		Severity: levelSeverities[level],
		Cause:    breach.Cause,
		Subject:  subject,
		Message:  breach.Message,
		Action:   breach.Action,
	}
	switch {
	case level == plan.LevelFail:
		r.updateFault(breach)
	case level == plan.LevelIgnore:
	case breach.Title == FindRule(breach.Cause).Title:
		r.Update(finding)
	default: // A title of its own tells this breach from the rule's others, as one Xid from another.
		r.Add(finding)
	}
	return level
}

func (r *Report) updateFault(f Fault) {
	for i := range r.Faults {
		known := &r.Faults[i]
		sameSubject := Subject{known.Device, known.Peer, known.Link}.Is(Subject{f.Device, f.Peer, f.Link})
		if known.Cause == f.Cause && known.Title == f.Title && sameSubject {
			known.Message = f.Message
			return
		}
	}
	f.Seconds = cmp.Or(f.Seconds, r.WallSeconds)
	if d := r.Device(f.Device); d != nil {
		f.Phase = cmp.Or(f.Phase, d.Phase)
	}
	r.AddFault(f)
}

// regrade gives a warning the level that the run has for it, and reports whether it is still a finding.
func (r *Report) regrade(f *Finding) bool {
	if f.Severity != SeverityWarning {
		return true
	}
	level := r.policy.level(f.Cause, plan.LevelWarn)
	if level == plan.LevelFail {
		fault := NewFault(KindHealth, "a warning: "+string(f.Cause), f.Message)
		if rule := FindRule(f.Cause); rule != nil {
			fault.Title = rule.Title
		}
		fault.Cause = f.Cause
		fault.Action = f.Action
		fault.Device = f.Device
		fault.Peer = f.Peer
		fault.Link = f.Link
		r.updateFault(fault)
	}
	f.Severity = levelSeverities[level]
	return f.Severity != ""
}
