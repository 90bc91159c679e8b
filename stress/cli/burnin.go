package cli

import (
	"hipstress/stress/supervise"
)

var _ = registerFeature(feature{
	start: func(s *session) error {
		s.options.Observers = append(s.options.Observers, supervise.SparePeers)
		return nil
	},
})
