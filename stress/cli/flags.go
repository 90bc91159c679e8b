package cli

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/urfave/cli/v2"

	"hipstress/stress/plan"
	"hipstress/stress/scenario"
	"hipstress/stress/worker"
	"hipstress/stress/worker/inject"
)

// textFlag is a flag whose value [readFlags] converts. Usage names the value between back quotes.
func textFlag(name, usage string) cli.Flag { return &cli.StringFlag{Name: name, Usage: usage} }

// listFlag is a flag that can be repeated.
func listFlag(name, usage string) cli.Flag { return &cli.StringSliceFlag{Name: name, Usage: usage} }

func boolFlag(name, usage string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, DisableDefaultText: true}
}

// readFlags converts the text flags that were given, as a scenario file's values would be.
func readFlags(c *cli.Context, shapes map[string]scenario.Shape) error {
	for _, f := range c.Command.Flags {
		name := f.Names()[0]
		if shape, ok := shapes[name]; ok && c.IsSet(name) {
			if err := shape.ReadFlag(name, c.String(name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// commaList returns the items of a list flag, whose values may each hold several between commas.
func commaList(c *cli.Context, name string) []string {
	if !c.IsSet(name) {
		return nil
	}
	return strings.Split(strings.Join(c.StringSlice(name), ","), ",")
}

func noArguments(c *cli.Context) error {
	if c.NArg() > 0 {
		return fmt.Errorf("%s takes no argument, but got %q", c.Command.Name, c.Args().First())
	}
	return nil
}

// settingFlags makes the flags of a scenario's settings.
func settingFlags(settings []scenario.Flag) []cli.Flag {
	var flags []cli.Flag
	for _, s := range settings {
		switch {
		case s.Switch:
			flags = append(flags, boolFlag(s.Name, s.Usage))
		case s.Repeats:
			flags = append(flags, listFlag(s.Name, s.Usage))
		default:
			flags = append(flags, textFlag(s.Name, s.Usage))
		}
	}
	return flags
}

// givenFlags returns the text of those of [settingFlags] that the command line has.
func givenFlags(c *cli.Context, settings []scenario.Flag) scenario.Flags {
	given := scenario.Flags{}
	for _, s := range settings {
		switch {
		case !c.IsSet(s.Name):
		case s.Repeats:
			given[s.Name] = strings.Join(c.StringSlice(s.Name), ",")
		default:
			given[s.Name] = c.String(s.Name)
		}
	}
	return given
}

// deviceFlags choose the devices and how workers use them. No scenario file can set these.
func deviceFlags() []cli.Flag {
	const backends = "gpu (the default), hip, cuda, cpu (the emulator), or any (a GPU, or else the emulator)"
	return []cli.Flag{
		textFlag("backend", "run on `NAME`: "+backends),
		listFlag("devices", "use the devices in `LIST`, by index, UUID or PCI address (default: all visible)"),
		textFlag("seed", "derive all data from `N` (default: random)"),
		textFlag("inject", "plant one fault of a `KIND` that hipstress list shows"),
		boolFlag("single-process", "run without a separate worker process, for debuggers and tracers"),
		boolFlag("hold-on-hang", "leave a process that hangs alive for a debugger, until Ctrl-C"),
	}
}

// readDeviceFlags puts [deviceFlags] into a plan. The plan gets seed, unless the command line has one.
func readDeviceFlags(c *cli.Context, p *plan.Plan, seed uint64) error {
	p.Backend = "gpu"
	p.Devices = commaList(c, "devices")
	p.SingleProcess = c.Bool("single-process")
	p.HoldOnHang = c.Bool("hold-on-hang")
	p.Seed = seed
	return readFlags(c, map[string]scenario.Shape{
		"backend": scenario.Choice(&p.Backend, worker.Backends...),
		"seed":    scenario.Int(&p.Seed, 0, math.MaxUint64),
		"inject": scenario.Parsed(&p.Inject, func(text string) (string, error) {
			_, err := inject.Find(text)
			return text, err
		}),
	})
}

// randomSeed returns a seed that is short to type, and exact in every reader of JSON.
func randomSeed() uint64 { return rand.Uint64N(math.MaxUint32) }

// timeoutFlag is the one setting of a scenario that every supervised command shares.
func timeoutFlag() []scenario.Flag {
	return slices.DeleteFunc(scenario.RunFlags(), func(f scenario.Flag) bool { return f.Name != "timeout" })
}

// workerFlags returns those of the flags that every supervised command can share, all if none is named.
func workerFlags(names ...string) []cli.Flag {
	all := append(deviceFlags(), settingFlags(timeoutFlag())...)
	if names == nil {
		return all
	}
	return slices.DeleteFunc(all, func(f cli.Flag) bool { return !slices.Contains(names, f.Names()[0]) })
}

// readWorkerFlags puts [workerFlags] into a plan. The plan keeps a timeout that it has, unless the flag is given.
func readWorkerFlags(c *cli.Context, p *plan.Plan) error {
	if p.Timeout == 0 {
		p.Timeout = plan.DefaultTimeout
	}
	if err := scenario.Override(p, givenFlags(c, timeoutFlag())); err != nil {
		return err
	}
	return readDeviceFlags(c, p, randomSeed())
}

// isOutput reports whether a flag only says where results go, or how much is shown on the way.
func isOutput(f cli.Flag) bool {
	text, isText := f.(*cli.StringFlag)
	return isText && text.TakesFile || f.Names()[0] == "quiet"
}

// replayCommand is the command line with the seed pinned.
func replayCommand(c *cli.Context, seed uint64) string {
	words := commandWords(c, "seed")
	if slices.ContainsFunc(c.Command.Flags, func(f cli.Flag) bool { return f.Names()[0] == "seed" }) {
		words = append(words, "--seed", fmt.Sprint(seed))
	}
	return shellescape.QuoteCommand(words)
}

// commandWords is the command line less the named flags, and less those that only say where results go.
func commandWords(c *cli.Context, without ...string) []string {
	words := []string{"hipstress"}
	if c.Command.Name != "run" || c.App.Command(c.Args().First()) != nil {
		words = append(words, c.Command.Name)
	}
	for _, arg := range c.Args().Slice() {
		if strings.HasPrefix(arg, "-") {
			arg = "./" + arg
		}
		words = append(words, arg)
	}
	for _, f := range c.Command.Flags {
		name := f.Names()[0]
		if !c.IsSet(name) || slices.Contains(without, name) || isOutput(f) {
			continue
		}
		switch f.(type) {
		case *cli.BoolFlag:
			words = append(words, strings.TrimSuffix(fmt.Sprint("--", name, "=", c.Bool(name)), "=true"))
		case *cli.StringSliceFlag:
			for _, value := range c.StringSlice(name) {
				words = append(words, "--"+name, value)
			}
		default:
			words = append(words, "--"+name, fmt.Sprint(c.Value(name)))
		}
	}
	return words
}
