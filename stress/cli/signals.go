package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"hipstress/stress/report"
	"hipstress/stress/supervise"
	"hipstress/stress/trace/marker"
)

// supervised returns what a command passes to [supervise.Run]. The first signal cancels the context, which
// drains the run. A second ends it at once.
func supervised() (context.Context, supervise.Options) {
	if inHost {
		return context.Background(), supervise.Options{Version: version, Stderr: os.Stderr}
	}
	// One keypress can arrive twice: from the terminal, and again from a launcher that passes signals on.
	const echo = 50 * time.Millisecond
	const patience, lastWords = time.Second, time.Second
	ctx, drain := context.WithCancel(context.Background())
	abort := make(chan struct{})
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // As under nohup.
		signal.Notify(signals, syscall.SIGHUP)
	}
	marker.ReclaimSignals(syscall.SIGINT, syscall.SIGTERM)
	// A reader that goes away must not take the reports with it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		<-signals
		drain()
		time.AfterFunc(patience, func() {
			select {
			case <-abort:
			default:
				fmt.Fprintln(os.Stderr, "hipstress: waiting for the queued work; a second Ctrl-C ends the run at once")
			}
		})
		for first := time.Now(); time.Since(first) < echo; {
			<-signals
		}
		close(abort)
		exitAfter(lastWords, report.Interrupted)
	}()
	return ctx, supervise.Options{Version: version, Stderr: os.Stderr, Abort: abort}
}

// exitAfter ends the process, without its exit handlers, if it has not ended by itself in that time.
func exitAfter(wait time.Duration, v report.Verdict) {
	if !inHost {
		time.AfterFunc(wait, func() { os.Exit(v.ExitCode()) })
	}
}
