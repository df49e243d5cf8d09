#include "import/timestamp.h"

#include "base/units.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { LONGEST_DATE = 256, MOST_DIGITS = 19, COMPACT_DATE_DIGITS = 8, COMPACT_MOMENT_DIGITS = 14 };

static const char digits[] = "0123456789";

/* What a text says, before the numbers of its date have their parts. */
typedef struct {
  int numbers[3], lengths[3], number_count;
  int named_month; /* from 1, or 0 */
  bool dotted, has_clock, has_seconds, has_half;
  int hour, minute, second, offset_s;
  double fraction_s;
} spelling;

static bool read_digits(const char **at, int least, int most, int *out) {
  int count = 0;
  for (*out = 0; count < most && isdigit((unsigned char)**at); count++) *out = *out * 10 + *(*at)++ - '0';
  return count >= least;
}

static bool read_one_of(const char **at, const char *marks) {
  if (!**at || !strchr(marks, **at)) return false;
  ++*at;
  return true;
}

static bool read_word(const char **at, const char *word, size_t length) {
  if (strncasecmp(*at, word, length) != 0) return false;
  *at += length;
  return true;
}

/* A name, in full or by its first three letters or more. Gives its number from 1, or 0. */
static int read_name(const char **at, const char *const *names, int count) {
  size_t length = 0;
  while (isalpha((unsigned char)(*at)[length])) length++;
  for (int i = 0; length >= 3 && i < count; i++)
    if (read_word(at, names[i], length)) return i + 1;
  return 0;
}

static double read_fraction(const char **at) {
  double value = 0, scale = 1;
  if (!read_one_of(at, ".,")) return 0;
  for (; isdigit((unsigned char)**at); ++*at) {
    if (scale > 1e14) continue;
    value = value * 10 + (**at - '0');
    scale *= 10;
  }
  return value / scale;
}

static bool read_clock(const char **at, bool compact, spelling *out) {
  if (!read_digits(at, 1, 2, &out->hour) || !(compact || read_one_of(at, ":")) || !read_digits(at, 2, 2, &out->minute))
    return false;
  out->has_clock = true;
  out->has_seconds = compact || read_one_of(at, ":");
  if (!out->has_seconds) return !strchr(".,", **at) || !isdigit((unsigned char)(*at)[**at != '\0']);
  if (!read_digits(at, 2, 2, &out->second)) return false;
  out->fraction_s = read_fraction(at);
  return true;
}

static bool read_offset(const char **at, spelling *out) {
  int sign = *(*at)++ == '-' ? -1 : 1, hours, minutes;
  if (!read_digits(at, 1, 2, &hours)) return false;
  read_one_of(at, ":");
  read_digits(at, 0, 2, &minutes);
  out->offset_s = sign * (hours * 3600 + minutes * 60);
  return hours < 24 && minutes < 60;
}

static bool add_number(const char **at, int length, spelling *out) {
  if (out->number_count == 3 || length > 4) return false;
  out->lengths[out->number_count] = length;
  read_digits(at, length, length, &out->numbers[out->number_count++]);
  out->dotted |= **at == '.';
  return true;
}

static bool read_numbers(const char **at, spelling *out) {
  size_t length = strspn(*at, digits);
  bool date_is_whole = out->number_count + (out->named_month > 0) == 3;
  if (!out->has_clock && length <= 2 && (*at)[length] == ':') return read_clock(at, false, out);
  if (!out->has_clock && length == 6 && date_is_whole) return read_clock(at, true, out);
  if (length == COMPACT_DATE_DIGITS || length == COMPACT_MOMENT_DIGITS)
    return add_number(at, 4, out) && add_number(at, 2, out) && add_number(at, 2, out);
  return length <= 4 && add_number(at, (int)length, out);
}

static bool read_half_of_day(const char **at, spelling *out) {
  bool afternoon = read_word(at, "pm", 2) || read_word(at, "p.m.", 4);
  if (!afternoon && !read_word(at, "am", 2) && !read_word(at, "a.m.", 4)) return false;
  out->hour = out->hour % 12 + 12 * afternoon;
  return out->has_half = true;
}

static bool read_words(const char **at, spelling *out) {
  static const char *const months[] = {"january", "february", "march",     "april",   "may",      "june",
                                       "july",    "august",   "september", "october", "november", "december"};
  static const char *const weekdays[] = {"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"};
  static const char *const fillers[] = {"UTC", "GMT", "at", "th", "st", "nd", "rd", "T", "Z", "\u00a0", "\u202f"};
  if (out->has_clock && !out->has_half && out->hour <= 12 && read_half_of_day(at, out)) return true;
  if (!out->named_month && (out->named_month = read_name(at, months, SDLA_COUNT(months)))) return true;
  if (read_name(at, weekdays, SDLA_COUNT(weekdays))) return true;
  for (int i = 0; i < SDLA_COUNT(fillers); i++)
    if (read_word(at, fillers[i], strlen(fillers[i]))) return true;
  return false;
}

static bool read_spelling(const char *at, spelling *out) {
  *out = (spelling){0};
  for (bool sound = true; sound;) {
    if (!*at) return true;
    bool date_is_open = out->number_count > 0 && out->number_count + (out->named_month > 0) < 3 && at[-1] != ' ';
    if (isdigit((unsigned char)*at))
      sound = read_numbers(&at, out);
    else if (out->has_clock && (*at == '+' || (*at == '-' && !date_is_open)))
      sound = read_offset(&at, out);
    else
      sound = read_one_of(&at, out->has_clock ? " ,/.-" : " ,/.-:_") || read_words(&at, out);
  }
  return false;
}

static bool find_midnight(int year, int month, int day, int64_t *out_s) {
  struct tm parts = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
  *out_s = timegm(&parts);
  /* timegm carries a day that does not exist into the next month. */
  return parts.tm_mday == day && parts.tm_mon == month - 1;
}

static bool find_day(const spelling *date, sdla_date_order order, int64_t *out_s) {
  const int *numbers = date->numbers, *lengths = date->lengths;
  int last = date->number_count - 1;
  if (date->number_count + (date->named_month > 0) != 3) return false;
  if (lengths[0] == 4)
    return find_midnight(numbers[0], date->named_month ? date->named_month : numbers[1], numbers[last], out_s);
  if (lengths[last] != 2 && lengths[last] != 4) return false;
  int year = numbers[last] + (lengths[last] == 4 ? 0 : numbers[last] < 69 ? 2000 : 1900);
  if (date->named_month) return find_midnight(year, date->named_month, numbers[0], out_s);
  /* No country that puts points in a date starts it with the month. */
  bool day_first = order == SDLA_DAY_FIRST || date->dotted;
  return find_midnight(year, numbers[day_first], numbers[!day_first], out_s);
}

static bool read_date(const char *text, sdla_timestamp *out) {
  spelling date;
  if (strlen(text) > LONGEST_DATE || !read_spelling(text, &date) || date.hour > 23 || date.minute > 59 ||
      date.second > 60)
    return false;
  bool dated = date.number_count || date.named_month;
  *out = (sdla_timestamp){.fraction_s = date.fraction_s,
                          .form = dated ? SDLA_TIME_DATE : SDLA_TIME_OF_DAY,
                          .lacks_seconds = !date.has_seconds};
  /* "15:46" alone may be hours or minutes. */
  if (!dated && !date.has_seconds && !date.has_half) return false;
  int64_t midnight_s = 0;
  for (sdla_date_order order = 0; order < SDLA_DATE_ORDERS; order++) {
    if (order && date.lengths[0] == 4)
      out->impossible[order] = out->impossible[0];
    else if (dated)
      out->impossible[order] = !find_day(&date, order, &midnight_s);
    out->whole_s[order] = midnight_s + date.hour * 3600 + date.minute * 60 + date.second - date.offset_s;
  }
  return !out->impossible[SDLA_DAY_FIRST] || !out->impossible[SDLA_MONTH_FIRST];
}

sdla_timestamp sdla_timestamp_of_ticks(int64_t ticks, double fraction, int64_t ticks_per_s) {
  /* Unix time from 2001 to 2128. As a count of coarser ticks it would be past the year 30,000. */
  for (int64_t finer = 1000 * ticks_per_s; finer <= 1000000000; finer *= 1000)
    if (ticks / finer >= 1000000000 && ticks / finer < 5000000000) ticks_per_s = finer;
  int64_t whole_s = ticks / ticks_per_s;
  return (sdla_timestamp){{whole_s, whole_s},
                          .fraction_s = ((double)(ticks % ticks_per_s) + fraction) / (double)ticks_per_s};
}

/* As 20231116181703, less its seconds or with milliseconds. A count of nanoseconds may well look so. */
static bool read_compact_moment(const char *text, size_t length, int64_t ticks_per_s, sdla_timestamp *out) {
  if (ticks_per_s > 1000 || strncmp(text, "20", 2) != 0) return false;
  if (length == COMPACT_MOMENT_DIGITS) return read_date(text, out);
  char spelt[32];
  if (length == COMPACT_MOMENT_DIGITS - 2)
    snprintf(spelt, sizeof spelt, "%.8s %.2s:%.2s", text, text + COMPACT_DATE_DIGITS, text + length - 2);
  else if (length == COMPACT_MOMENT_DIGITS + 3)
    snprintf(spelt, sizeof spelt, "%.14s.%.3s", text, text + COMPACT_MOMENT_DIGITS);
  else
    return false;
  return !text[length] && read_date(spelt, out);
}

/* Digit by digit, to lose none. */
static bool read_ticks(const char *text, int64_t ticks_per_s, sdla_timestamp *out) {
  size_t length = strspn(text, digits);
  const char *rest = text + length;
  double fraction = *rest == '.' ? read_fraction(&rest) : 0;
  if (!length || *rest || length > MOST_DIGITS || (length == MOST_DIGITS && *text == '9')) return false;
  if (read_compact_moment(text, length, ticks_per_s, out)) return true;
  int64_t ticks = 0;
  for (size_t i = 0; i < length; i++) ticks = ticks * 10 + (text[i] - '0');
  *out = sdla_timestamp_of_ticks(ticks, fraction, ticks_per_s);
  return true;
}

static bool is_minutes_and_seconds(const char *text) {
  size_t minutes = strspn(text, digits);
  return minutes && text[minutes] == ':' && !text[minutes + 1 + strspn(text + minutes + 1, "0123456789.,")];
}

sdla_status sdla_timestamp_parse(const char *text, int64_t ticks_per_s, sdla_timestamp *out, sdla_error *error) {
  if (read_ticks(text, ticks_per_s, out)) return SDLA_OK;
  double number = sdla_plain_number(text);
  if (isnan(number) && read_date(text, out)) return SDLA_OK;
  sdla_quantity seconds;
  if (isnan(number) && sdla_quantity_parse(text, SDLA_SECONDS, false, &seconds, error) == SDLA_OK) {
    number = seconds.value;
    ticks_per_s = 1;
  }
  if (fabs(number) < 9e18) {
    *out = sdla_timestamp_of_ticks((int64_t)number, number - trunc(number), ticks_per_s);
    /* A spreadsheet saves Unix time as it shows it: 1.70016E+12. */
    const char *exponent = strpbrk(text, "eE");
    out->lacks_seconds = number >= 1e9 && exponent && exponent - text <= (int)strlen("1.23456789");
    return SDLA_OK;
  }
  if (is_minutes_and_seconds(text))
    return SDLA_REFUSE(error,
                       "'%.60s' is not a time, but a part of one, as a spreadsheet shows and saves it; give the column "
                       "the format yyyy-mm-dd hh:mm:ss.000, and save it again",
                       text);
  return SDLA_REFUSE(error, "'%.60s' is not a time; write seconds, or a date as 2023-11-16 18:15:46.68", text);
}
