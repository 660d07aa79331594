package main

import (
	"archive/zip"
	"bytes"
	"crypto/x509"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

const program = "#!/bin/sh\necho it runs\n"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// packed returns the path of a release's file with this ending.
func packed(t *testing.T, system, ending string) string {
	folder := t.TempDir()
	r := release{binary: []byte(program), version: "v1.2.3", os: system, arch: "arm64", repository: "example.com/loadline"}
	if err := r.pack(folder); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(folder, "loadline_v1.2.3_"+system+"_arm64"+ending)
}

func expectToRun(t *testing.T, path string) {
	if output := must(exec.Command(path).Output()); string(output) != "it runs\n" {
		t.Errorf("%s says %q", path, output)
	}
}

func TestAnArchiveRunsUnderBothNames(t *testing.T) {
	folder := t.TempDir()
	must(exec.Command("tar", "-xzf", packed(t, "darwin", ".tar.gz"), "-C", folder).Output())
	expectToRun(t, filepath.Join(folder, "loadline"))
	expectToRun(t, filepath.Join(folder, "kubectl-loadline"))
}

func TestAZipHoldsBothNames(t *testing.T) {
	archive := must(zip.OpenReader(packed(t, "windows", ".zip")))
	defer archive.Close()
	for _, file := range []string{"loadline.exe", "kubectl-loadline.exe"} {
		if content := must(fs.ReadFile(archive, file)); string(content) != program {
			t.Errorf("%s holds %q", file, content)
		}
	}
}

func TestAnImageHasItsProgramRootsAndUser(t *testing.T) {
	image := must(tarball.ImageFromPath(packed(t, "linux", ".image.tar"), new(must(name.NewTag("example.com/loadline:v1.2.3")))))
	if err := validate.Image(image); err != nil {
		t.Error(err)
	}
	file := must(image.ConfigFile())
	if file.Architecture != "arm64" || file.Config.User != "65532:65532" || !slices.Equal(file.Config.Entrypoint, []string{"/loadline"}) {
		t.Errorf("the configuration is %+v", file)
	}
	folder := t.TempDir()
	extract := exec.Command("tar", "-xf", "-", "-C", folder)
	extract.Stdin = mutate.Extract(image)
	must(extract.Output())
	expectToRun(t, filepath.Join(folder, "loadline"))
	if !x509.NewCertPool().AppendCertsFromPEM(must(os.ReadFile(filepath.Join(folder, "etc/ssl/certs/ca-certificates.crt")))) {
		t.Error("the image trusts no root")
	}
}

func TestPackingIsRepeatable(t *testing.T) {
	for system, ending := range map[string]string{"darwin": ".tar.gz", "windows": ".zip", "linux": ".image.tar"} {
		if !bytes.Equal(must(os.ReadFile(packed(t, system, ending))), must(os.ReadFile(packed(t, system, ending)))) {
			t.Errorf("two %s files differ", ending)
		}
	}
}
