package render

import (
	"bytes"
	"context"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"hipstress/hipc/toolkit"
	"hipstress/stress/report"
)

// browse opens the report's page in headless Chromium. It returns the document after its script has
// run, and how many pixels have the colour of the second device's lines.
func browse(t *testing.T, r *report.Report) (dom string, linePixels int) {
	browser := toolkit.Program(t, "chromium", "chromium-browser", "google-chrome")
	dir := t.TempDir()
	page := filepath.Join(dir, "report.html")
	shot := filepath.Join(dir, "shot.png")
	if err := os.WriteFile(page, []byte(render(t, WriteHTML, r)), 0o644); err != nil {
		t.Fatal(err)
	}
	args := []string{
		"--headless",
		"--disable-gpu",
		"--disable-quic",
		"--no-first-run",
		"--disable-background-networking",
		"--disable-component-update",
		"--disable-sync",
		"--host-resolver-rules=MAP * ~NOTFOUND",
		"--user-data-dir=" + dir,
		"--enable-logging=stderr",
		"--virtual-time-budget=5000",
		"--window-size=1280,3000",
		"--screenshot=" + shot,
		"--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium refuses to start as root otherwise.
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	var log bytes.Buffer
	cmd := exec.CommandContext(ctx, browser, append(args, "file://"+page)...)
	cmd.Stderr = &log
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &log)
	}
	// The console gets any exception, and anything that the page's policy has blocked.
	for _, line := range regexp.MustCompile(`(?m)^.*:CONSOLE.*$`).FindAllString(log.String(), -1) {
		t.Error(line)
	}
	data, _ := os.ReadFile(shot)
	img, err := png.Decode(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	for y := range img.Bounds().Dy() {
		for x := range img.Bounds().Dx() {
			if r, g, b, _ := img.At(x, y).RGBA(); r>>8 > 0xd0 && g>>8 > 0x70 && g>>8 < 0xb0 && b>>8 < 0x60 {
				linePixels++
			}
		}
	}
	return string(out), linePixels
}

func TestBrowserDrawsADayLongRun(t *testing.T) {
	dom, linePixels := browse(t, longRun())
	const charts = 7
	const legendPixels = charts * 10 * 10
	if n := strings.Count(dom, "<canvas"); n != charts || linePixels < 2*legendPixels {
		t.Errorf("%d charts with %d pixels of one device's lines", n, linePixels)
	}
}

func TestBrowserShowsFaultsFirstAndTextAsText(t *testing.T) {
	dom, _ := browse(t, marked())
	order := regexp.MustCompile(`(?s)<h1>fail</h1>.*<h2>Faults</h2>.*StreamSynchronize.*` +
		`<h2>Throughput</h2>.*<canvas.*<h2>Health</h2>.*<canvas.*<h2>Latency.*p99`)
	if !order.MatchString(dom) {
		t.Error("the page's parts are missing or out of order")
	}
	if strings.Contains(dom, "<img") || !strings.Contains(dom, "&lt;/script&gt;&lt;img src=x onerror=alert(1)&gt;") {
		t.Error("text became markup, or was lost")
	}
	figures := strings.Count(dom, `<figure class="chart">`)
	if drawn := strings.Count(dom, "<canvas"); drawn != figures {
		t.Errorf("%d of %d charts were drawn", drawn, figures)
	}
}
