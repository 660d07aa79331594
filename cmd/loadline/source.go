package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/loadline-io/loadline/internal/inspect"
)

// sourceFlags are those of the commands that read files or else, with no -f, a cluster.
type sourceFlags struct {
	*offlineFlags
}

func addSourceFlags(command *cobra.Command) *sourceFlags {
	return &sourceFlags{offlineFlags: addOfflineFlags(command)}
}

// load reads the source as it is now.
func (s *sourceFlags) load(context.Context) (*inspect.Report, error) {
	return s.fromFiles()
}
