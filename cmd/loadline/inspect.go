package main

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/loadline-io/loadline/api/v1alpha1"
	"github.com/loadline-io/loadline/internal/doctor"
	"github.com/loadline-io/loadline/internal/inspect"
)

func getCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "get",
		Short: "List a cluster's balancers, and the errors of its Ingresses and Services",
		// As kubectl's users would type it.
		ValidArgs: []string{"balancers", "balancer"},
		Args:      cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
	}
	cluster, output := addClusterFlags(command), addFormatFlag(command)
	command.RunE = func(*cobra.Command, []string) error {
		ctx := untilSignal(command.Context())
		install, err := cluster.find(ctx)
		if err != nil {
			return err
		}
		balancers, balancersErr := install.Balancers(ctx)
		findings, findingsErr := install.Findings(ctx)
		if err := errors.Join(balancersErr, findingsErr); err != nil {
			return err
		}
		return output.write(command.OutOrStdout(), inspect.NewListing(balancers, findings))
	}
	return command
}

func addTimeoutFlag(command *cobra.Command) *time.Duration {
	return command.Flags().Duration("timeout", time.Minute, "the `duration` to wait for the controller's answer")
}

func describeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "describe BALANCER | GROUP | NAMESPACE/INGRESS | HOST | NAMESPACE/POLICY",
		Short:   "Show a balancer's cloud resources, the member that each serves, target health and findings; or a global name's targets",
		Example: "  loadline describe web\n  loadline describe shop/checkout",
		Args:    cobra.ExactArgs(1),
	}
	cluster, output, timeout := addClusterFlags(command), addFormatFlag(command), addTimeoutFlag(command)
	command.ValidArgsFunction = func(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
		if install, err := cluster.find(command.Context()); err == nil {
			balancers, _ := install.Balancers(command.Context()) // a shell has no place for an error
			for _, balancer := range balancers {
				names = append(names, balancer.Name)
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
	command.RunE = func(_ *cobra.Command, arguments []string) error {
		ctx := untilSignal(command.Context())
		var description *inspect.Description
		install, err := cluster.find(ctx)
		if err == nil {
			description, err = inspect.Describe(ctx, install, arguments[0], *timeout)
		}
		if err == nil {
			err = output.write(command.OutOrStdout(), description)
		} else if names, _ := cluster.kubeconfig.names(ctx); !names.IsEmpty() {
			if name := inspect.DescribeName(names, arguments[0]); name != nil {
				return output.write(command.OutOrStdout(), name)
			}
		}
		if err == nil && description.Incomplete() {
			return failure{}
		}
		return err
	}
	return command
}

func doctorCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check permissions, subnets and quotas, and list orphans",
		Long: "Check permissions, subnets and quotas, and list orphans.\n\n" +
			"The controller makes the checks, with its own credentials. Given --provider and the\n" +
			"controller's other flags, as before an install, doctor makes them with yours.",
		Args: cobra.NoArgs,
	}
	shape := addPlanFlags(command.Flags(), true)
	cluster, output, timeout := addClusterFlags(command), addFormatFlag(command), addTimeoutFlag(command)
	command.RunE = func(*cobra.Command, []string) (err error) {
		var checkup inspect.Checkup
		if ctx := untilSignal(command.Context()); shape.options.Provider == "" {
			checkup.Checks, err = askForChecks(ctx, cluster, *timeout)
		} else {
			checkup.Checks, err = makeChecks(ctx, cluster, shape)
		}
		if err == nil {
			err = output.write(command.OutOrStdout(), checkup)
		}
		if err == nil && checkup.HasErrors() {
			return failure{}
		}
		return err
	}
	return command
}

func askForChecks(ctx context.Context, cluster clusterFlags, timeout time.Duration) ([]v1alpha1.Check, error) {
	install, err := cluster.find(ctx)
	if err != nil {
		return nil, err
	}
	answer, err := install.Ask(ctx, v1alpha1.InspectionSpec{}, timeout)
	if err != nil {
		return nil, failure{err}
	}
	return answer.Checks, nil
}

func makeChecks(ctx context.Context, flags clusterFlags, shape *planFlags) ([]v1alpha1.Check, error) {
	options, err := shape.checked()
	if err != nil {
		return nil, err
	}
	cluster, namespace, err := flags.kubeconfig.client()
	if err != nil {
		return nil, err
	}
	namespace = cmp.Or(flags.given("namespace"), namespace)
	driver, err := shape.drivers[options.Provider].connect(ctx, connection{install: options.Install, cluster: cluster, namespace: namespace, readOnly: true})
	if err != nil {
		return nil, err
	}
	subject := doctor.Subject{Cluster: cluster, Live: cluster, Driver: driver, Options: options, Namespace: namespace}
	return subject.Examine(ctx), nil
}
