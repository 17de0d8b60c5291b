"""Symbols for the UN/CEFACT unit codes that are common in schema.org's `unitCode`."""

# fmt: off
UNIT_SYMBOLS = {
    "MC": "µg", "MGM": "mg", "GRM": "g", "KGM": "kg", "TNE": "t", "ONZ": "oz", "LBR": "lb",
    "MMT": "mm", "CMT": "cm", "MTR": "m", "KMT": "km",
    "INH": "in", "FOT": "ft", "YRD": "yd", "SMI": "mi", "NMI": "nautical miles",
    "MMK": "mm²", "CMK": "cm²", "MTK": "m²", "KMK": "km²", "FTK": "sq ft", "YDK": "sq yd",
    "HAR": "ha", "ACR": "acres",
    "MLT": "ml", "CLT": "cl", "DLT": "dl", "LTR": "l", "CMQ": "cm³", "MTQ": "m³", "FTQ": "cu ft",
    "GLL": "US gal", "GLI": "imp gal", "OZA": "US fl oz",
    "C26": "ms", "SEC": "s", "MIN": "min", "HUR": "h",
    "DAY": "days", "WEE": "weeks", "MON": "months", "ANN": "years",
    "MTS": "m/s", "KMH": "km/h", "HM": "mph", "KNT": "kn", "RPM": "rpm",
    "CEL": "°C", "FAH": "°F", "KEL": "K", "DD": "°", "P1": "%",
    "VLT": "V", "AMP": "A", "4K": "mA", "AMH": "Ah", "E09": "mAh", "OHM": "Ω",
    "WTT": "W", "KWT": "kW", "MAW": "MW", "BHP": "bhp", "WHR": "Wh", "KWH": "kWh",
    "JOU": "J", "KJO": "kJ", "E14": "kcal", "NEW": "N", "NU": "N·m",
    "PAL": "Pa", "KPA": "kPa", "BAR": "bar", "PS": "psi",
    "HTZ": "Hz", "KHZ": "kHz", "MHZ": "MHz", "A86": "GHz", "2N": "dB", "LUM": "lm", "LUX": "lx",
    "AD": "bytes", "2P": "kB", "4L": "MB", "E34": "GB", "E35": "TB", "E37": "pixels",
    "H87": "pieces", "IE": "persons", "C62": "",
}
# fmt: on
