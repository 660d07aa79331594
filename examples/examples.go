// Package examples embeds the manifests that `loadline demo` serves.
package examples

import "embed"

// Demo holds the folder demo.
//
//go:embed demo
var Demo embed.FS
