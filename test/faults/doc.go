// Package faults runs the controller against a real API server and the strict cloud emulators,
// while things go wrong: crashes, lost replies, outside edits and full quotas.
//
// LOADLINE_SOAK=1 tries every point of a crash, and more seeds.
package faults
