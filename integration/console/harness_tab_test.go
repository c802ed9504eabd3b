//go:build system

package console

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"tend/integration/internal/rig"
)

const width, height = 1360, 860

// tab is a window with cookies of its own. Anything that it writes to the browser's console fails the test,
// and that includes a violation of the content policy.
type tab struct {
	testing.TB
	ctx context.Context

	mu             sync.Mutex
	expected, said []string
}

func newTab(tb testing.TB) *tab {
	tb.Helper()
	shared, err := browser()
	check(tb, err)
	ctx, cancel := chromedp.NewContext(shared, chromedp.WithNewBrowserContext())
	// The page finds out that nobody is signed in by asking.
	t := &tab{TB: tb, ctx: ctx, expected: []string{"401 () at /v1/session"}}
	messages := chromedp.Console(ctx)
	var reading sync.WaitGroup
	reading.Go(func() {
		for message, err := range messages {
			if err == nil && message.Type != chromedp.ConsoleDebug {
				t.judge(message)
			}
		}
	})
	tb.Cleanup(func() {
		if tb.Failed() {
			t.save("failed-" + filepath.Base(tb.Name()))
		}
		cancel()
		reading.Wait()
	})
	t.do(chromedp.EmulateViewport(width, height))
	return t
}

func (t *tab) judge(message chromedp.ConsoleMessage) {
	_, path, _ := strings.Cut(message.URL, ":7402")
	text := message.Text + " at " + path
	t.mu.Lock()
	defer t.mu.Unlock()
	t.said = append(t.said, text)
	if !slices.ContainsFunc(t.expected, func(part string) bool { return strings.Contains(text, part) }) {
		t.Errorf("the browser's console has: %s: %s:%d", message.Type, text, message.Line+1)
	}
}

// expect allows messages with these parts from now on.
func (t *tab) expect(parts ...string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.expected = append(t.expected, parts...)
}

func (t *tab) awaitMessage(part string) {
	t.Helper()
	check(t, rig.WaitFor(func() error {
		t.mu.Lock()
		defer t.mu.Unlock()
		if !strings.Contains(strings.Join(t.said, "\n"), part) {
			return fmt.Errorf("the browser's console has no %q, but %q", part, t.said)
		}
		return nil
	}))
}

// admin gives a tab that has followed a link from tend console.
func admin(tb testing.TB, n *node) *tab {
	tb.Helper()
	t := newTab(tb)
	t.visit(n.link())
	t.see(".pulse", "Live")
	return t
}

// holder gives a tab that has signed in with a token.
func holder(tb testing.TB, n *node, token string) *tab {
	tb.Helper()
	t := newTab(tb)
	t.visit(n.url())
	t.fill("[name=token] input", token+kb.Enter)
	t.see(".pulse", "Live")
	return t
}

func (t *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.ctx, rig.Patience)
	defer cancel()
	check(t, chromedp.Do(ctx, steps...))
}

func (t *tab) visit(url string) {
	t.Helper()
	t.do(chromedp.Navigate(url))
}

// open follows a link inside the console.
func (t *tab) open(fragment string) {
	t.Helper()
	eval[string](t, "location.hash = %s", fragment)
}

// script puts its arguments, as JSON, in place of each %s.
func script(format string, args ...any) string {
	parts := strings.Split(format, "%s")
	for i, arg := range args {
		text, _ := json.Marshal(arg)
		parts[i] += string(text)
	}
	return strings.Join(parts, "")
}

func attempt[T any](t *tab, expression string) (T, error) {
	ctx, cancel := context.WithTimeout(t.ctx, rig.Patience)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

func eval[T any](t *tab, format string, args ...any) T {
	t.Helper()
	result, err := attempt[T](t, script(format, args...))
	check(t, err)
	return result
}

// await waits until an expression is true.
func (t *tab) await(format string, args ...any) {
	t.Helper()
	expression := script(format, args...)
	err := rig.WaitFor(func() error {
		holds, err := attempt[bool](t, "Boolean("+expression+")")
		if err == nil && !holds {
			err = fmt.Errorf("it is not so that %s", expression)
		}
		return err
	})
	if err != nil {
		t.Fatalf("%v\nthe page says:\n%.3000s", err, eval[string](t, "document.body.innerText"))
	}
}

// finder is an expression for the first element that matches a selector, and has a text in it.
const finder = "[...document.querySelectorAll(%s)].find((element) => element.textContent.includes(%s))"

func (t *tab) see(selector, text string) {
	t.Helper()
	t.await(finder, selector, text)
}

func (t *tab) seeNo(selector, text string) {
	t.Helper()
	t.await("!"+finder, selector, text)
}

func (t *tab) count(selector string) int {
	t.Helper()
	return eval[int](t, "document.querySelectorAll(%s).length", selector)
}

// click uses the mouse, once an element has come to rest with nothing over it. A live page may still move
// before the button is up again. Such a click is kept from whatever it hit, and is made again.
func (t *tab) click(selector, text string) {
	t.Helper()
	t.see(selector, text)
	check(t, rig.WaitFor(func() error {
		at, err := attempt[[]float64](t, script(`(async () => {
			const element = `+finder+`;
			element.scrollIntoView({block: "nearest"});
			const box = element.getClientRects()[0], at = [box.x + box.width / 2, box.y + box.height / 2];
			await new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));
			if (!element.contains(document.elementFromPoint(...at))) throw new Error("it is hidden: " + element.textContent);
			window.missed = false;
			addEventListener("click", (event) => {
				window.missed = !element.contains(event.target);
				if (window.missed) event.preventDefault(), event.stopPropagation();
			}, {capture: true, once: true});
			return at;
		})()`, selector, text))
		if err != nil {
			return err
		}
		t.do(chromedp.MouseClickXY(at[0], at[1]))
		// A click that leads to another page leaves nobody to ask.
		if missed, _ := attempt[bool](t, "window.missed === true"); missed {
			return fmt.Errorf("%s %q moved away", selector, text)
		}
		return nil
	}))
}

func (t *tab) press(keys ...string) {
	t.Helper()
	t.do(chromedp.KeyEvent(strings.Join(keys, "")))
}

// shortcut sends a key as a keyboard does, where preventing its default also keeps it from being typed.
func (t *tab) shortcut(key string) {
	t.Helper()
	_, err := chromedp.Call(t.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: input.DispatchKeyEventTypeKeyDown, Key: key, Text: key})
	check(t, err)
}

// fill types over what a field has.
func (t *tab) fill(selector, keys string) {
	t.Helper()
	t.click(selector, "")
	eval[bool](t, "document.activeElement.select(), true")
	t.press(keys)
}

func (t *tab) focusIs(selector, text string) {
	t.Helper()
	t.await("document.activeElement.matches(%s) && document.activeElement.textContent.includes(%s)", selector, text)
}

// decide presses a button that asks for a reason, and gives one.
func (t *tab) decide(button, reason string) {
	t.Helper()
	t.click("main button", button+"…")
	t.focusIs("dialog [name=reason]", "")
	t.press(reason, kb.Enter)
	t.seeNo("dialog form", "")
	// On a busy machine, a pause may come with a note on the nodes that have yet to take it.
	t.press(kb.Escape)
	t.seeNo("dialog", "")
}

func (t *tab) prefer(theme string) {
	t.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}}
	_, err := chromedp.Call(t.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
	check(t, err)
}

func (t *tab) save(name string) {
	if *pictures == "" {
		return
	}
	picture, err := chromedp.Run(t.ctx, chromedp.FullScreenshot(100))
	if err == nil {
		err = errors.Join(os.MkdirAll(*pictures, 0o755), os.WriteFile(filepath.Join(*pictures, name+".png"), picture, 0o644))
	}
	if err != nil {
		t.Error(err)
	}
}

// inspect checks what must hold on every page: each control has a name, and a phone need not scroll sideways.
func (t *tab) inspect(name string) {
	t.Helper()
	nameless := eval[[]string](t, `[...document.querySelectorAll("a, button, input, select, [role=slider], [role=application]")]
		.filter((control) => !(control.ariaLabel || control.labels?.length || control.matches("a, button") && control.textContent.trim()))
		.map((control) => control.outerHTML)`)
	if len(nameless) > 0 {
		t.Errorf("%s has controls with no name: %q", name, nameless)
	}
	t.save(name)
	t.prefer("dark")
	t.save(name + "-dark")
	t.prefer("light")
	t.do(chromedp.EmulateViewport(375, 740))
	t.await("innerWidth === 375")
	t.save(name + "-narrow")
	if wide := eval[int](t, "document.documentElement.scrollWidth"); wide > 375 {
		t.Errorf("%s is %d pixels wide on a screen of 375", name, wide)
	}
	t.do(chromedp.EmulateViewport(width, height))
	t.await("innerWidth === %s", width)
}
