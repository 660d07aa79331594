package main

import (
	"context"
	"maps"
	"slices"

	"github.com/spf13/pflag"

	"github.com/loadline-io/loadline/controllers"
	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/providers"
	"github.com/loadline-io/loadline/providers/aws"
	"github.com/loadline-io/loadline/providers/local"
)

// drivers is the one table of providers.
type drivers map[model.Provider]driver

func newDrivers() drivers {
	return drivers{
		model.AWS:   &awsDriver{},
		model.Local: localDriver{},
	}
}

// driver ties a provider to its flags.
type driver interface {
	// addFlags adds those that shape the result and, for the controller, those that reach the provider.
	addFlags(flags *pflag.FlagSet, controller bool)
	renderer(model.Install) providers.Renderer
	connect(context.Context, model.Install) (providers.Driver, error)
}

func (d drivers) names() []string {
	var names []string
	for _, provider := range slices.Sorted(maps.Keys(d)) {
		names = append(names, string(provider))
	}
	return names
}

func (d drivers) renderers(install model.Install) map[model.Provider]providers.Renderer {
	renderers := map[model.Provider]providers.Renderer{}
	for provider, driver := range d {
		renderers[provider] = driver.renderer(install)
	}
	return renderers
}

type localDriver struct{}

func (localDriver) addFlags(*pflag.FlagSet, bool) {}

func (localDriver) renderer(model.Install) providers.Renderer { return local.NewRenderer() }

func (localDriver) connect(ctx context.Context, _ model.Install) (providers.Driver, error) {
	driver := local.New(local.Options{OnCall: controllers.CountCall})
	context.AfterFunc(ctx, driver.Close)
	return driver, nil
}

type awsDriver struct{ options aws.Options }

func (a *awsDriver) addFlags(flags *pflag.FlagSet, controller bool) {
	defaults := &a.options.Defaults
	flags.Var(choose(&defaults.Scheme, model.Internal, model.InternetFacing), "aws-default-scheme",
		"the `scheme` of a new ALB whose members name none: internal or internet-facing")
	flags.StringVar(&defaults.TLSPolicy, "aws-default-tls-policy", "", "the TLS `policy` of a new HTTPS listener whose members name none; if unset, AWS's own default")
	flags.StringToStringVar(&defaults.Tags, "aws-default-tags", nil, "`KEY=VALUE,...` tags for every resource, which win over a member's")
	if controller {
		flags.StringVar(&a.options.Region, "aws-region", "", "the `region`; if unset, that of the AWS SDK's settings")
		flags.StringVar(&a.options.VPCID, "aws-vpc-id", "", "the `ID` of the cluster's VPC")
		flags.Float64Var(&a.options.CallsPerSecond, "aws-calls-per-second", 10, "the `rate` that paces calls to AWS; lower it to leave room for others in the account")
	}
}

func (a *awsDriver) renderer(install model.Install) providers.Renderer {
	return aws.NewRenderer(install, a.options.Defaults)
}

func (a *awsDriver) connect(ctx context.Context, install model.Install) (providers.Driver, error) {
	options := a.options
	options.Install, options.OnCall = install, controllers.CountCall
	return aws.New(ctx, options)
}
