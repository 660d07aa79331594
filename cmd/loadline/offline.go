package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/loadline-io/loadline/examples"
	"github.com/loadline-io/loadline/internal/demo"
	"github.com/loadline-io/loadline/internal/inspect"
	"github.com/loadline-io/loadline/internal/manifest"
)

// offlineFlags are those of the commands that read files.
type offlineFlags struct {
	plan     *planFlags
	paths    []string
	manifest manifest.Options
}

func addOfflineFlags(command *cobra.Command) *offlineFlags {
	o := &offlineFlags{plan: addPlanFlags(command.Flags(), false), manifest: manifest.Options{Stdin: os.Stdin}}
	command.Flags().StringArrayVarP(&o.paths, "filename", "f", nil, "a `path` to read manifests from: a file, a folder, or - for standard input; repeat it for more")
	command.Flags().StringVarP(&o.manifest.Namespace, "namespace", "n", "default", "the `namespace` of objects that name none")
	return o
}

// fromFiles plans the files that -f names.
func (o *offlineFlags) fromFiles() (*inspect.Report, error) {
	if len(o.paths) == 0 {
		return nil, errors.New("name the manifests with -f FILE, -f FOLDER or -f -")
	}
	return o.report(func() (*manifest.Set, error) { return manifest.Read(o.paths, o.manifest) })
}

func (o *offlineFlags) fromExamples() (*inspect.Report, error) {
	return o.report(func() (*manifest.Set, error) { return manifest.ReadFS(examples.Demo, o.manifest) })
}

func (o *offlineFlags) report(read func() (*manifest.Set, error)) (*inspect.Report, error) {
	options, err := o.plan.checked()
	if err != nil {
		return nil, err
	}
	files, err := read()
	if err != nil {
		return nil, err
	}
	return inspect.NewReport(files, options, o.plan.drivers.renderers(options.Install))
}

// takeFurtherPaths lets a shell's expansion of `-f *.yaml` work.
func (o *offlineFlags) takeFurtherPaths(_ *cobra.Command, arguments []string) error {
	if len(arguments) > 0 && len(o.paths) == 0 {
		return fmt.Errorf("%q is not a flag; to read manifests from it, put -f before it", arguments[0])
	}
	o.paths = append(o.paths, arguments...)
	return nil
}

type format string

type result interface {
	WriteText(io.Writer) error
	WriteJSON(io.Writer) error
}

func addFormatFlag(command *cobra.Command) *format {
	output := new(format)
	command.Flags().VarP(choose(output, "text", "json"), "output", "o", "the output's `format`: text or json")
	return output
}

func (f format) write(out io.Writer, r result) error {
	if f == "json" {
		return r.WriteJSON(out)
	}
	return r.WriteText(out)
}

func planCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "plan -f PATH...",
		Short:   "Show the balancers that manifests would provision, with no cluster or credentials",
		Example: "  loadline plan -f examples/demo\n  helm template ./chart | loadline plan -f - --provider aws -o json",
	}
	flags, output := addOfflineFlags(command), addFormatFlag(command)
	command.Args = flags.takeFurtherPaths
	command.RunE = func(*cobra.Command, []string) error {
		report, err := flags.fromFiles()
		if err == nil {
			err = output.write(command.OutOrStdout(), report)
		}
		if err == nil && report.HasErrors() {
			return failure{}
		}
		return err
	}
	return command
}

func demoCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "demo [-f PATH]...",
		Short:   "Serve the built-in examples, or your own manifests, on loopback with stand-in backends",
		Example: "  loadline demo\n  loadline demo -f manifests --listen 127.0.0.1:9000",
	}
	flags := addOfflineFlags(command)
	listen := command.Flags().String("listen", "", "the loopback `address` and port of the first balancer's port 80; if unset, "+demo.DefaultListen+" or any free port")
	command.Args = flags.takeFurtherPaths
	command.RunE = func(*cobra.Command, []string) error {
		options := demo.Options{Load: flags.fromFiles, Follow: flags.paths, Listen: *listen, Out: command.OutOrStdout()}
		if len(flags.paths) == 0 {
			options.Load = flags.fromExamples
		}
		return demo.Run(untilSignal(command.Context()), options)
	}
	return command
}
