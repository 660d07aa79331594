package bench

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	f "github.com/loadline-io/loadline/test/fixture"
)

// shape lays out the Ingress with a number.
type shape struct {
	name   string
	layout func(i int) (namespace, host, path string, placement f.Option)
}

func ownHost(placement func(i int) f.Option) func(int) (string, string, string, f.Option) {
	return func(i int) (string, string, string, f.Option) {
		return fmt.Sprint("team-", i%100), fmt.Sprintf("app-%d.example.com", i), "/", placement(i)
	}
}

var shapes = []shape{
	{"groups of ten", ownHost(func(i int) f.Option { return f.Native("group", fmt.Sprint("group-", i/10)) })},
	{"dedicated", ownHost(func(int) f.Option { return f.Native("mode", "dedicated") })},
	{"one group", ownHost(func(int) f.Option { return f.Native("group", "all") })},
	{"one host", func(i int) (string, string, string, f.Option) {
		return "shop", "shop.example.com", fmt.Sprint("/app-", i), f.Native("group", "all")
	}},
}

func (s shape) write(t testing.TB, n int) (file string) {
	var text bytes.Buffer
	for i := range n {
		namespace, host, path, placement := s.layout(i)
		name := fmt.Sprint("app-", i)
		ingress, service := f.Ingress(namespace+"/"+name, placement, f.Prefix(host, path, name)), f.Service(namespace+"/"+name)
		ingress.APIVersion, ingress.Kind, service.APIVersion, service.Kind = "networking.k8s.io/v1", "Ingress", "v1", "Service"
		first, err := yaml.Marshal(ingress)
		second, secondErr := yaml.Marshal(service)
		check(t, errors.Join(err, secondErr))
		fmt.Fprintf(&text, "%s---\n%s---\n", first, second)
	}
	file = filepath.Join(t.TempDir(), "manifests.yaml")
	check(t, os.WriteFile(file, text.Bytes(), 0o600))
	return file
}

type planCost struct{ seconds, cpu, peakMiB float64 }

// runPlan gives the median of three runs by time. JSON is the costliest of the formats.
func runPlan(t testing.TB, file, provider, output string) planCost {
	var runs []planCost
	for range 3 {
		out, err := os.Create(output)
		check(t, err)
		command := exec.Command(*program, "plan", "-f", file, "--provider", provider, "--max-balancers-per-group=1000", "-o", "json")
		command.Stdout, command.Stderr = out, os.Stderr
		began := time.Now()
		// Status 1 is for error findings, as when a host has more paths than a balancer holds.
		if err := command.Run(); command.ProcessState.ExitCode() != 1 {
			check(t, err)
		}
		state := command.ProcessState
		runs = append(runs, planCost{time.Since(began).Seconds(), (state.UserTime() + state.SystemTime()).Seconds(), float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024})
		check(t, out.Close())
	}
	slices.SortFunc(runs, func(a, b planCost) int { return cmp.Compare(a.seconds, b.seconds) })
	return runs[1]
}

// servedIn reads a balancer at a time: a child process starts with its parent's peak memory.
func servedIn(t testing.TB, output string) (served int) {
	file, err := os.Open(output)
	check(t, err)
	defer file.Close()
	plan := json.NewDecoder(file)
	for range 3 { // { "balancers": [
		_, err := plan.Token()
		check(t, err)
	}
	for plan.More() {
		var balancer struct{ Members []string }
		check(t, plan.Decode(&balancer))
		served += len(balancer.Members)
	}
	return served
}

// BenchmarkPlan runs `loadline plan` on 10,000 Ingresses with their Services. Growth compares its CPU time with that for 1,000.
func BenchmarkPlan(b *testing.B) {
	for _, s := range shapes {
		b.Run(s.name, func(b *testing.B) {
			few, many, output := s.write(b, 1000), s.write(b, 10_000), filepath.Join(b.TempDir(), "plan.json")
			for _, provider := range []string{"aws", "azure", "cilium", "istio", "local"} {
				step(b, provider, func(b *testing.B) {
					small, large := runPlan(b, few, provider, output), runPlan(b, many, provider, output)
					b.ReportMetric(large.seconds, "s")
					b.ReportMetric(large.peakMiB, "MiB")
					b.ReportMetric(large.cpu/small.cpu, "growth")
					b.ReportMetric(float64(servedIn(b, output)), "served")
				})
			}
		})
	}
}
