package main

import (
	"archive/tar"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path"
	"path/filepath"
	"strings"
)

const checksumsName = "checksums.txt"

// dist writes an archive for each platform, with its programs under bin/ and the
// given paths of the source tree, then the checksums of all packages in the output folder.
func (r release) dist(paths []string) error {
	if err := os.MkdirAll(r.output, 0o755); err != nil {
		return err
	}
	for _, p := range r.platforms {
		top := fmt.Sprintf("tenon-%s-%s-%s", r.version, p.os, p.arch)
		file := filepath.Join(r.output, top+".tar.gz")
		if err := r.writeArchive(file, top, p, paths); err != nil {
			return errors.Join(fmt.Errorf("writing %s: %w", file, err), os.Remove(file))
		}
		log.Print("wrote ", file)
	}
	return writeChecksums(r.output)
}

func (r release) writeArchive(name, top string, p platform, paths []string) (err error) {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	compressed := gzip.NewWriter(file)
	archive := tar.NewWriter(compressed)
	defer func() { err = errors.Join(err, archive.Close(), compressed.Close(), file.Close()) }()

	if err := addTree(archive, path.Join(top, "bin"), r.programs(p), "."); err != nil {
		return err
	}
	for _, root := range paths {
		if err := addTree(archive, top, r.source, root); err != nil {
			return err
		}
	}
	return nil
}

// addTree adds the files at or below root, which is a path within dir.
func addTree(archive *tar.Writer, prefix, dir, root string) error {
	tree := os.DirFS(dir)
	return fs.WalkDir(tree, path.Clean(root), func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("in %s: %w", dir, err)
		}
		// The examples and the CloudFormation template keep their tests beside them.
		if entry.IsDir() || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		content, err := fs.ReadFile(tree, name)
		if err != nil {
			return err
		}
		return addFile(archive, path.Join(prefix, name), info.Mode()&0o100 != 0, content)
	})
}

// writeChecksums writes the list that `sha256sum -c` reads.
func writeChecksums(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var sums []byte
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".tar.gz") && !strings.HasSuffix(entry.Name(), ".tgz") {
			continue
		}
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(content), entry.Name())
	}
	return os.WriteFile(filepath.Join(dir, checksumsName), sums, 0o644)
}
