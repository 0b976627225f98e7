/* Writing what a search found into a registry, which the user and other searches may edit too. */
#ifndef PLAN_REGISTRY_FILE_H
#define PLAN_REGISTRY_FILE_H

#include "planner/registry.h"

typedef struct RegistryFile {
    const char *path;
    Hw hw;
    bool is_modelled; /* the times came from the simulator */
    bool overwrites;  /* a damaged or foreign file counts as empty */
} RegistryFile;

/* Fails as update_registry_file would, but before the search. */
void check_registry_file(Job *job, const RegistryFile *file);
/* `text` with the found plans in place of those of their kinds. A kind is a class and a layout of src.
 * Other plans and all comments stay. */
const char *revised_registry(Job *job, const RegistryFile *file, const char *text, const Registry *found);
/* Does that to the file as it is now, and writes its copy in C. */
void update_registry_file(Job *job, const RegistryFile *file, const Registry *found);
/* A shard holds only what was found. */
void write_shard(Job *job, const RegistryFile *file, const Registry *found);

#endif
