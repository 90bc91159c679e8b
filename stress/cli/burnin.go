package cli

import (
	"github.com/urfave/cli/v2"

	"hipstress/stress/supervise"
)

var _ = registerFeature(feature{
	flags: []cli.Flag{
		textFlag(
			"memory",
			"test `SIZE` of each device's memory, such as 90% or 40GiB (default: nearly all that is free)",
		),
	},
	override: func(s *session) error {
		if s.IsSet("memory") {
			s.overrides.Options = append(s.overrides.Options, "memory.size="+s.String("memory"))
		}
		return nil
	},
	start: func(s *session) error {
		s.options.Observers = append(s.options.Observers, supervise.SparePeers)
		return nil
	},
})
