package page_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"rollcall/detector"
	"rollcall/internal/notify"
	"rollcall/internal/testkit/testtool"
	"rollcall/internal/web/page"
)

const patience = 2 * time.Minute

type browser struct {
	*testing.T
	tab context.Context
}

func openBrowser(t *testing.T) browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testtool.Path(t, "chromium")),
		chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	tab, closeTab := chromedp.NewContext(allocator)
	t.Cleanup(closeTab)
	return browser{t, tab}
}

func (b browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	testtool.Must(b, chromedp.Do(b.tab, actions...))
}

func evaluate[Result string | int | float64](b browser, script string) Result {
	b.Helper()
	result, err := chromedp.Run(b.tab, chromedp.Evaluate[Result](script))
	testtool.Must(b, err)
	return result
}

// awaitText waits until a reader can see the text, and returns all that is visible.
func (b browser) awaitText(text string) (visible string) {
	b.Helper()
	testtool.Await(b, patience, text, func() error {
		if visible = evaluate[string](b, "document.body.innerText"); !strings.Contains(visible, text) {
			return fmt.Errorf("the page says:\n%s", visible)
		}
		return nil
	})
	return visible
}

// serve puts the page under a prefix, behind a proxy that answers for it while it is down.
func serve(t *testing.T, s *scene, down *atomic.Bool) string {
	t.Helper()
	handler := http.StripPrefix("/kafka", s.handler())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			_, _ = fmt.Fprint(w, "<h1>Please log in</h1>")
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/kafka/"
}

// restarting runs minutes ahead of the clock, so that the page never finds it stuck.
func restarting(name, rack string) *scene {
	s := newScene(name, rack)
	s.watch(600)
	s.Stop(2)
	s.watch(30)
	return s
}

func TestInChromium(t *testing.T) {
	tab := openBrowser(t).tab
	for name, test := range map[string]func(browser){
		"it follows the daemon, and says when it has lost it": followsTheDaemon,
		"hostile names stay text, and fit a phone":            keepsNamesAsText,
		"it is legible in light and in dark":                  isLegible,
		"focus stays, and a new verdict is read out":          keepsFocus,
	} {
		t.Run(name, func(t *testing.T) { test(browser{t, tab}) })
	}
	for name, story := range stories {
		t.Run(name, func(t *testing.T) {
			for _, saved := range tell(t, story) {
				browser{t, tab}.read(saved)
			}
		})
	}
}

// read checks a saved page's words, and its layout at each width.
func (b browser) read(saved savedPage) {
	mux := http.NewServeMux()
	mux.Handle("/assets/page.css", page.Assets()) // and no script, which would find the daemon gone
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, saved.html) })
	server := httptest.NewServer(mux)
	defer server.Close()
	b.do(chromedp.Navigate(server.URL))
	for _, width := range []int64{360, 768, 1200} {
		b.do(chromedp.EmulateViewport(width, 740))
		if cut := evaluate[string](b, cutText); cut != "" {
			b.Errorf("at %d pixels, this is cut: %s", width, cut)
		}
	}
	for _, c := range saved.checks {
		visible := evaluate[string](b, fmt.Sprintf(`((e) => e?.checkVisibility() ? e.innerText ?? e.textContent : "")(document.querySelector(%q))`, c.selector))
		for _, text := range c.texts {
			if visible == "" || strings.Contains(visible, text) != c.wanted {
				b.Errorf("%s: %q should be there: %t. It says:\n%s", c.selector, text, c.wanted, visible)
			}
		}
	}
}

// cutText lists the chart's labels that overrun their stretch, and whatever overruns its card or the window.
const cutText = `(() => {
	const right = (e) => e.getBoundingClientRect().right;
	const labels = [...document.querySelectorAll(".lane text")].filter((e) => right(e) > right(e.parentElement.querySelector("rect")));
	const boxes = [...document.querySelectorAll("html, section, #answers > div, .axis")].filter((e) => e.scrollWidth > e.clientWidth);
	return [...labels.map((e) => e.textContent), ...boxes.map((e) => e.id || e.className || e.nodeName)].join();
})()`

func keepsFocus(b browser) {
	s := restarting("orders", "az-a")
	b.do(chromedp.EmulateViewport(1200, 740), chromedp.Navigate(serve(b.T, s, new(atomic.Bool))))
	const focused = `document.activeElement === window.link ? document.activeElement.closest("tr").id : "lost"`
	b.do(chromedp.Focus("#broker-1 a"), chromedp.KeyEvent("\t"))
	evaluate[int](b, `window.link = document.activeElement, window.region = document.querySelector("[role=status]"), 0`)

	for _, step := range []struct {
		change       func(detector.BrokerID)
		shown, heard string
	}{
		{s.Stop, "Harmed topics", "Incident. Someone should wake up."},
		{func(id detector.BrokerID) { s.Start(2); s.Start(id); s.watch(120) }, "Nothing to do.", "Healthy. Nothing to do."},
	} {
		step.change(3)
		s.watch(15)
		b.awaitText(step.shown)
		testtool.Await(b, patience, step.heard, func() error {
			if heard := evaluate[string](b, `region.isConnected ? region.textContent : "nothing"`); heard != step.heard {
				return fmt.Errorf("a screen reader hears %q", heard)
			}
			return nil
		})
		if row := evaluate[string](b, focused); row != "broker-2" {
			b.Errorf("with %q shown, focus is %s", step.shown, row)
		}
	}
}

func followsTheDaemon(b browser) {
	s, down := restarting("orders", "az-a"), new(atomic.Bool)
	url := serve(b.T, s, down)
	b.do(chromedp.EmulateViewport(360, 740), chromedp.Navigate(url))
	evaluate[int](b, "scrollTo(0, document.body.scrollHeight), window.loads = 1")
	b.awaitText("Broker 2 (az-a) is restarting")

	down.Store(true)
	if visible := b.awaitText("This page has lost rollcall"); strings.Contains(visible, "Nobody needs to wake up") || strings.Contains(visible, "May be held") {
		b.Errorf("without contact the page still reassures:\n%s", visible)
	}
	if top := evaluate[string](b, `scrollY > 0 ? document.elementFromPoint(180, 40).closest("section")?.id ?? "" : "not scrolled"`); top != "lost" {
		b.Errorf("the top of a scrolled phone shows %q", top)
	}

	s.Stop(3)
	s.watch(15)
	down.Store(false)
	if visible := b.awaitText("Someone should wake up."); strings.Contains(visible, "No contact") {
		b.Errorf("the page still says that it has no contact:\n%s", visible)
	}
	if title := evaluate[string](b, "document.title"); !strings.HasPrefix(title, "Incident") {
		b.Errorf("the title is %q", title)
	}
	if evaluate[int](b, "window.loads ?? 0") != 1 {
		b.Error("the page was reloaded")
	}
	for address := range strings.SplitSeq(evaluate[string](b, `performance.getEntriesByType("resource").map((r) => r.name).join()`), ",") {
		if !strings.HasPrefix(address, url) {
			b.Errorf("the page asked for %q", address)
		}
	}
}

func keepsNamesAsText(b browser) {
	const markup = `"><img id=injected src=x onerror=alert(1)></title></svg><script>alert(2)</script>`
	rack := markup + "\u202e" + strings.Repeat("w", 200)
	s := restarting(markup, rack)
	s.notifications = &notify.Status{Receivers: []notify.ReceiverStatus{{Receiver: notify.Slack}, {Receiver: notify.PagerDuty, Failing: true, LastError: rack}}}
	s.fill = func(o *detector.Observation) {
		o.Declarations = []detector.Declaration{
			{ID: "a", Kind: detector.DeclaredMaintenance, Rack: rack, Start: o.At, End: o.At.Add(time.Hour), Reason: rack},
			{ID: "b", Kind: detector.SuppressOff, Start: o.At, End: o.At.Add(time.Hour), Reason: markup},
		}
	}
	s.watch(1)
	url := serve(b.T, s, new(atomic.Bool))
	for _, target := range []string{url, url + "?event=" + s.latest.Event.ID, url + "?broker=1"} {
		b.do(chromedp.EmulateViewport(360, 740), chromedp.Navigate(target))
		b.awaitText(markup)
		if n := evaluate[int](b, `document.querySelectorAll("img, body script").length`); n != 0 {
			b.Errorf("%s: names became %d elements", target, n)
		}
		if name := evaluate[string](b, `document.getElementById("cluster").textContent`); name != markup {
			b.Errorf("%s: the cluster is shown as %q", target, name)
		}
		if cut := evaluate[string](b, cutText); cut != "" {
			b.Errorf("%s: this is cut: %s", target, cut)
		}
	}
}

// worstContrast is the least WCAG contrast ratio of any text against what lies behind it.
const worstContrast = `(() => {
	const pixel = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
	const luminance = (colours) => {
		for (const colour of colours) { pixel.fillStyle = colour; pixel.fillRect(0, 0, 1, 1); }
		const [r, g, b] = [...pixel.getImageData(0, 0, 1, 1).data].map((v) => ((v / 255 + 0.055) / 1.055) ** 2.4);
		return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
	};
	const behind = (e) => (e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : []);
	const written = (e) => e.checkVisibility() && [...e.childNodes].some((n) => n.nodeType === Node.TEXT_NODE && n.data.trim());
	return Math.min(...[...document.querySelectorAll("#page :not(svg *)")].filter(written).map((e) => {
		const ratio = luminance([getComputedStyle(e).color]) / luminance(behind(e));
		return Math.max(ratio, 1 / ratio);
	}));
})()`

func isLegible(b browser) {
	s := restarting("orders", "az-a")
	url := serve(b.T, s, new(atomic.Bool))
	for range 2 {
		backgrounds := map[string]bool{}
		for _, scheme := range []string{"light", "dark"} {
			preference := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
			_, err := chromedp.Call(b.tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: preference})
			testtool.Must(b, err)
			b.do(chromedp.Navigate(url))
			backgrounds[evaluate[string](b, "getComputedStyle(document.body).backgroundColor")] = true
			if contrast := evaluate[float64](b, worstContrast); contrast < 4.5 {
				b.Errorf("%s, %s: some text has a contrast of %.1f", s.latest.Verdict, scheme, contrast)
			}
		}
		if len(backgrounds) != 2 {
			b.Error("dark mode looks like light mode")
		}
		s.Stop(3)
		s.watch(15)
	}
}
