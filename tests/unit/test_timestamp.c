/* Moments in the spellings of logs and spreadsheets, against Unix times worked out by GNU date. */
#include "import/timestamp.h"
#include "support/test.h"

#include <time.h>

enum { EVENING_S = 1700158623 }; /* 2023-11-16 18:17:03 UTC */

static sdla_timestamp parse(const char *text) {
  sdla_timestamp moment;
  sdla_error error;
  assert_ok(sdla_timestamp_parse(text, 1, &moment, &error), &error);
  return moment;
}

static int64_t only_reading(const char *text) {
  sdla_timestamp moment = parse(text);
  if (!moment.impossible[0] && !moment.impossible[1]) assert_int_equal(moment.whole_s[0], moment.whole_s[1]);
  return moment.whole_s[moment.impossible[0]];
}

static void spellings_of_one_moment_agree(void **state) {
  (void)state;
  static const char *const spellings[] = {
      "2023-11-16 18:17:03",
      "2023-11-16T19:47:03+01:30",
      "2023/11/16 13:17:03 UTC-5",
      "2023.11.16 18:17:03",
      "20231116T181703Z",
      "20231116181703",
      "16/11/2023 18:17:03",
      "11/16/2023 6:17:03 PM",
      "11/16/23 6:17:03\u202fp.m.",
      "16.11.2023, 18:17:03",
      "16-Nov-2023 18:17:03",
      "16-nov-23 18:17:03",
      "Nov 16 2023 18:17:03",
      "November 16th, 2023 at 6:17:03 pm",
      "Thu, 16 Nov 2023 18:17:03 GMT",
      "Thu Nov 16 18:17:03 UTC 2023",
      "16/Nov/2023:10:17:03 -0800",
      "18:17:03 16-11-2023",
      "1700158623",
      "1700158623000",
      "1700158623000000",
      "1700158623000000000",
      "1.700158623E+12",
  };
  for (int i = 0; i < SDLA_COUNT(spellings); i++)
    if (only_reading(spellings[i]) != EVENING_S) fail_msg("%s", spellings[i]);
  assert_int_equal(only_reading("11/16/2023 12:00 AM"), EVENING_S - (18 * 3600 + 17 * 60 + 3));
  assert_int_equal(only_reading("11/16/2023 12:00 PM"), only_reading("16.11.2023") + 12 * 3600);
  assert_int_equal(only_reading("0:01:05"), 65);
  assert_near(parse("16.11.2023 18:17:03,25").fraction_s, 0.25, 0);
  assert_near(parse("1700158623000000001").fraction_s, 1e-9, 0);
}

static void an_open_date_has_both_readings(void **state) {
  (void)state;
  sdla_timestamp moment = parse("01/02/2024");
  assert_int_equal(moment.whole_s[SDLA_DAY_FIRST], only_reading("2024-02-01"));
  assert_int_equal(moment.whole_s[SDLA_MONTH_FIRST], only_reading("2024-01-02"));
  assert_int_equal(only_reading("01.02.2024"), only_reading("2024-02-01"));
}

static void what_strftime_writes_reads_back(void **state) {
  (void)state;
  for (time_t second = 946684800; second < 2000000000; second += 1000003) {
    char texts[3][64];
    struct tm parts;
    gmtime_r(&second, &parts);
    strftime(texts[0], sizeof texts[0], "%d/%m/%Y %H:%M:%S", &parts);
    strftime(texts[1], sizeof texts[1], "%m/%d/%Y %I:%M:%S %p", &parts);
    strftime(texts[2], sizeof texts[2], "%A, %B %e, %Y %T", &parts);
    assert_int_equal(parse(texts[0]).whole_s[SDLA_DAY_FIRST], second);
    assert_int_equal(parse(texts[1]).whole_s[SDLA_MONTH_FIRST], second);
    assert_int_equal(only_reading(texts[2]), second);
  }
}

static void what_is_no_time_is_refused(void **state) {
  (void)state;
  static const char *const texts[] = {"30/02/2024 1:00",
                                      "13/13/2024",
                                      "2023-11-16 24:00",
                                      "2023-11-16 13:00 PM",
                                      "Nov 16",
                                      "2023-11-16 18:17 CET",
                                      "2023-11",
                                      "at",
                                      "1e30",
                                      "2023-11-16 18:17.5",
                                      "2023-11-16 18"};
  sdla_timestamp moment;
  sdla_error error;
  for (int i = 0; i < SDLA_COUNT(texts); i++)
    assert_refused(sdla_timestamp_parse(texts[i], 1, &moment, &error), &error, "is not a time");
  assert_refused(sdla_timestamp_parse("15:46.7", 1, &moment, &error), &error, "yyyy-mm-dd hh:mm:ss.000");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(spellings_of_one_moment_agree),
      cmocka_unit_test(an_open_date_has_both_readings),
      cmocka_unit_test(what_strftime_writes_reads_back),
      cmocka_unit_test(what_is_no_time_is_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
