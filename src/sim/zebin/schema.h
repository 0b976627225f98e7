/* Reads YAML into C structs that tables describe. An unknown key or value is an error, as in Intel's driver.
 */
#ifndef XEJIT_SIM_ZEBIN_SCHEMA_H
#define XEJIT_SIM_ZEBIN_SCHEMA_H

#include "sim/zebin/pool.h"

#include <stdint.h>

typedef enum SchemaKind {
    SCHEMA_IGNORED,
    SCHEMA_INTEGER, /* int32_t */
    SCHEMA_BOOLEAN, /* bool */
    SCHEMA_STRING,  /* const char * */
    SCHEMA_CHOICE,  /* int32_t: one more than the word's position in `words` */
    SCHEMA_TRIPLE,  /* int32_t[3] */
    SCHEMA_RECORD,
    SCHEMA_LIST /* SchemaList of records */
} SchemaKind;

typedef struct SchemaField {
    const char *key;
    SchemaKind kind;
    size_t offset;
    const struct SchemaRecord *record;
    const char *const *words; /* ends with NULL */
} SchemaField;

typedef struct SchemaRecord {
    const SchemaField *fields; /* at most 64, ending with a NULL key */
    size_t bytes;
    const void *defaults; /* for list items; NULL means zeros */
} SchemaRecord;

typedef struct SchemaList {
    void *items;
    size_t count;
} SchemaList;

bool schema_read(const char *text, size_t bytes, const SchemaRecord *record, void *out, ZebinPool *pool,
                 ZebinLog *log);

#endif
