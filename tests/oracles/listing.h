/* Assembly text in a form in which two printers' outputs can be compared. */
#ifndef XEJIT_TESTS_ORACLES_LISTING_H
#define XEJIT_TESTS_ORACLES_LISTING_H

typedef struct ListingLine {
    char *code;          /* without white space; a jump's label becomes the number of the line it goes to */
    const char *comment; /* may be empty */
} ListingLine;

typedef struct Listing {
    ListingLine *lines; /* instructions only */
    int count;
    char *storage;
} Listing;

Listing parse_listing(const char *text);
void free_listing(Listing *listing);

/* How Intel's disassembler names the message that one of our comments describes, and how many registers it
 * must find that the message returns and stores. Written without the encoder's tables. */
typedef struct MessageReading {
    char name[96];
    int returned, stored;
} MessageReading;

MessageReading expected_reading(const char *comment);

#endif
