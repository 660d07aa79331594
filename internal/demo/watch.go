package demo

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/loadline-io/loadline/internal/manifest"
)

const pollInterval = 200 * time.Millisecond

// watcher polls, which also works on network drives, and with editors that save by renaming.
type watcher struct {
	paths  []string
	loaded string
}

// Rereadable is false if one of the paths can be read only once, as standard input and pipes can.
func Rereadable(paths []string) bool {
	for _, path := range paths {
		if info, err := os.Stat(path); path == manifest.Stdin || err != nil || !info.IsDir() && !info.Mode().IsRegular() {
			return false
		}
	}
	return true
}

// watch returns nil if there is nothing to follow.
func watch(paths []string) *watcher {
	if len(paths) == 0 || !Rereadable(paths) {
		return nil
	}
	w := &watcher{paths: paths}
	w.loaded = w.state()
	return w
}

// wait returns true once the files have changed and come to rest, and false when the context ends.
func (w *watcher) wait(ctx context.Context) bool {
	if w == nil {
		<-ctx.Done()
		return false
	}
	for previous := w.loaded; ; {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(pollInterval):
		}
		current := w.state()
		if current != w.loaded && current == previous {
			w.loaded = current
			return true
		}
		previous = current
	}
}

func (w *watcher) state() string {
	files, err := manifest.Files(w.paths)
	if err != nil {
		return err.Error()
	}
	var state strings.Builder
	for _, file := range files {
		if info, err := os.Stat(file); err == nil {
			fmt.Fprintln(&state, file, info.Size(), info.ModTime().UnixNano())
		}
	}
	return state.String()
}

// Changes tells of each change of the files, until the context ends.
func Changes(ctx context.Context, paths []string) <-chan struct{} {
	w, changes := watch(paths), make(chan struct{}, 1)
	go func() {
		for w.wait(ctx) {
			select {
			case changes <- struct{}{}:
			default:
			}
		}
	}()
	return changes
}
