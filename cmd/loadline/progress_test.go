package main

import (
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyALongRunShowsProgressAndItIsErased(t *testing.T) {
	for took, want := range map[time.Duration]string{
		400 * time.Millisecond: "",
		650 * time.Millisecond: "|Reading 7 objects, 0.5 s|Reading 7 objects, 0.6 s|",
	} {
		synctest.Test(t, func(t *testing.T) {
			var screen strings.Builder
			p := &progress{out: &screen}
			time.Sleep(time.Minute) // someone types the input
			p.report("Reading", 1)
			p.report("Reading", 7)
			time.Sleep(took)
			p.end()
			time.Sleep(time.Minute)
			if got := strings.ReplaceAll(screen.String(), eraseLine, "|"); got != want {
				t.Errorf("after %v it has shown %q, want %q", took, got, want)
			}
		})
	}
}

func TestAFileGetsNoProgress(t *testing.T) {
	file, err := os.CreateTemp(t.TempDir(), "log")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if progressOn(file) != nil {
		t.Error("a file is taken for a terminal")
	}
}
